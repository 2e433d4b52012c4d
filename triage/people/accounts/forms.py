"""The forms for passwords and tokens."""

from flask_wtf import FlaskForm
from wtforms import (
    EmailField,
    PasswordField,
    StringField,
)
from wtforms.validators import InputRequired

from triage.lib.errors import InputError
from triage.people.accounts.sign_in import MIN_PASSWORD_LENGTH, TooManyAttemptsError


class ResetRequestForm(FlaskForm):
    email = EmailField("Mail address")


class NewPasswordForm(FlaskForm):
    password = PasswordField(
        "New password", description=f"At least {MIN_PASSWORD_LENGTH} characters."
    )


class ChangePasswordForm(NewPasswordForm):
    current = PasswordField("Current password")


class TokenForm(FlaskForm):
    name = StringField("Name of a new token", description="What it is for, such as Nightly report.")


def status_for(error: InputError) -> int:
    return 429 if isinstance(error, TooManyAttemptsError) else 422


class SignInForm(FlaskForm):
    email = EmailField("Mail address", [InputRequired("Enter your mail address.")])
    password = PasswordField("Password", [InputRequired("Enter your password.")])
