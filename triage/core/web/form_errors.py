"""Shows a form's errors, so that no view has to catch them.

A view says where its errors go, with `validate` or `flash_errors`, and then calls its action. If
the form is invalid or the action raises `InputError`, `show_input_error` responds for the view.
"""

from collections.abc import Callable

from flask import current_app, flash, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, UnprocessableEntity
from wtforms import Form

from triage.lib.errors import InputError, StaleError, TooManyAttemptsError

_HANDLER = "triage.on_input_error"


class _InvalidFormError(InputError):
    """The form's own validators have put their messages at its fields."""


def validate(form: Form, page: Callable[[], str]) -> None:
    """Validate the form. After an error here or later in the view, `page` shows it again."""

    def show(error: InputError) -> ResponseReturnValue:
        if not isinstance(error, _InvalidFormError):
            show_error(form, error)
        return page(), status_of(error)

    on_input_error(show)
    if not form.validate():
        raise _InvalidFormError("The form has errors.")


def flash_errors(url: str, prefix: str = "") -> None:
    """After an error later in the view, flash it and redirect to `url`. Meant for lone buttons."""

    def show(error: InputError) -> ResponseReturnValue:
        flash(f"{prefix} {error}".lstrip(), "error")
        return redirect(url)

    on_input_error(show)


def on_input_error(show: Callable[[InputError], ResponseReturnValue]) -> None:
    """After an error later in the view, respond with `show(error)`. The last call wins."""
    request.environ[_HANDLER] = show


def show_input_error(error: InputError) -> ResponseReturnValue:
    """Handle an `InputError` from any page's view."""
    try:
        show: Callable[[InputError], ResponseReturnValue] | None = request.environ.get(_HANDLER)
        if show is None:
            raise UnprocessableEntity(str(error))
        return show(error)
    except HTTPException as refusal:  # Flask would turn it into a 500 here.
        return current_app.handle_http_exception(refusal)


def status_of(error: InputError) -> int:
    if isinstance(error, TooManyAttemptsError):
        return 429
    return 409 if isinstance(error, StaleError) else 422


def show_error(form: Form, error: InputError) -> None:
    for each in (error, *error.others):
        if each.field and each.field in form:
            form[each.field].errors = [*form[each.field].errors, str(each)]
        else:
            form.form_errors.append(str(each))
