"""The forms for signing in, passwords and API tokens."""

from flask_wtf import FlaskForm
from wtforms import EmailField, PasswordField, StringField
from wtforms.validators import InputRequired

from triage.people.accounts.auth.passwords import MIN_PASSWORD_LENGTH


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
