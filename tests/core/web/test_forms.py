"""How `validate`, `flash_errors` and `on_input_error` show an error in place of the view."""

import pytest
from flask import Flask, abort, get_flashed_messages, request
from wtforms import Form, StringField
from wtforms.validators import Length

from triage.core.web.form_errors import flash_errors, on_input_error, show_input_error, validate
from triage.lib.errors import InputError, StaleError


class NameForm(Form):
    name = StringField(validators=[Length(max=5, message="Too long.")])


@pytest.fixture
def app():
    app = Flask(__name__)
    app.secret_key = "test"
    app.register_error_handler(InputError, show_input_error)
    return app


def submit(app, name, error=None):
    @app.post("/")
    def save():
        form = NameForm(request.form)
        validate(form, lambda: f"{form.name.data} {list(form.name.errors)} {form.form_errors}")
        if error:
            raise error
        return "saved"

    response = app.test_client().post("/", data={"name": name})
    return response.status_code, response.text


def fail_after(app, prepare):
    @app.post("/")
    def press():
        prepare()
        raise InputError("Too late.")

    app.add_url_rule("/list", view_func=lambda: get_flashed_messages(with_categories=True))
    return app.test_client().post("/", follow_redirects=True)


def test_a_valid_form_reaches_the_action(app):
    assert submit(app, "Al") == (200, "saved")


def test_an_invalid_form_stops_the_view_and_keeps_its_text(app):
    assert submit(app, "Alexandra") == (422, "Alexandra ['Too long.'] []")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (InputError("Taken.", field="name"), (422, "Al ['Taken.'] []")),
        (InputError("Taken.", field="not_in_the_form"), (422, "Al [] ['Taken.']")),
        (StaleError("Changed."), (409, "Al [] ['Changed.']")),
    ],
)
def test_an_actions_error_shows_at_its_field_or_else_on_the_form(app, error, expected):
    assert submit(app, "Al", error) == expected


def test_collected_errors_show_together(app):
    error = InputError("Closed.")
    error.others = [InputError("Taken.", field="name")]
    assert submit(app, "Al", error) == (422, "Al ['Taken.'] ['Closed.']")


@pytest.mark.parametrize(
    ("prefix", "text"), [("", "Too late."), ("No undo.", "No undo. Too late.")]
)
def test_a_buttons_error_is_flashed_on_the_given_page(app, prefix, text):
    assert fail_after(app, lambda: flash_errors("/list", prefix)).json == [["error", text]]


def test_the_last_handler_responds(app):
    def prepare():
        flash_errors("/list")
        on_input_error(lambda error: (f"Sorry: {error}", 400))

    response = fail_after(app, prepare)
    assert (response.status_code, response.text) == (400, "Sorry: Too late.")


def test_a_handler_may_abort(app):
    assert fail_after(app, lambda: on_input_error(lambda error: abort(404))).status_code == 404


def test_without_a_handler_the_error_is_a_422(app):
    response = fail_after(app, lambda: None)
    assert (response.status_code, "Too late." in response.text) == (422, True)
