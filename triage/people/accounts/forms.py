"""The forms for signing in, passwords and API tokens."""

from collections.abc import Callable

from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import EmailField, PasswordField, StringField
from wtforms.validators import InputRequired

from triage.core.web.forms import on_input_error, show_error, validate
from triage.lib.errors import InputError
from triage.people.accounts.auth.passwords import MIN_PASSWORD_LENGTH, TooManyAttemptsError


class SignInForm(FlaskForm):
    email = EmailField("Email", [InputRequired("Enter your email.")])
    password = PasswordField("Password", [InputRequired("Enter your password.")])


class ResetRequestForm(FlaskForm):
    email = EmailField("Email")


class NewPasswordForm(FlaskForm):
    password = PasswordField(
        "New password", description=f"At least {MIN_PASSWORD_LENGTH} characters."
    )


class ChangePasswordForm(NewPasswordForm):
    current = PasswordField("Current password")


class TokenForm(FlaskForm):
    name = StringField("Name of a new token", description="What it is for, such as Nightly report.")


def validate_rate_limited(form: FlaskForm, page: Callable[[], str]) -> None:
    """Like `validate`, but respond with 429 if the action reports too many attempts."""

    def show(error: InputError) -> ResponseReturnValue:
        show_error(form, error)
        return page(), 429 if isinstance(error, TooManyAttemptsError) else 422

    validate(form, page)
    on_input_error(show)
