"""Asking for a link by mail, and choosing a new password with it."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.forms import show_error
from triage.lib.errors import InputError
from triage.people.accounts import sign_in
from triage.people.accounts.access import start_session
from triage.people.accounts.forms import NewPasswordForm, ResetRequestForm, status_for
from triage.people.accounts.settings import OidcSettings
from triage.people.accounts.sign_in_emails import RESET_MINUTES, request_reset

blueprint = Blueprint("password_reset", __name__, url_prefix="/reset-password")


@blueprint.before_request
def only_with_passwords() -> ResponseReturnValue | None:
    """The sign-in page says what to do instead."""
    return redirect(url_for("sign_in.form")) if current_settings(OidcSettings).is_on else None


@blueprint.route("", methods=["GET", "POST"])
@public
def ask() -> ResponseReturnValue:
    form = ResetRequestForm()
    if form.validate_on_submit():
        try:
            request_reset(form.email.data or "")
        except InputError as error:
            show_error(form, error)
            return render_template(
                "people/accounts/sign_in/reset_request.html", form=form
            ), status_for(error)
        return redirect(url_for(".sent"))
    return render_template("people/accounts/sign_in/reset_request.html", form=form)


@blueprint.get("/sent")
@public
def sent() -> ResponseReturnValue:
    return render_template("people/accounts/sign_in/reset_sent.html", minutes=RESET_MINUTES)


@blueprint.route("/<token>", methods=["GET", "POST"])
@public
def choose(token: str) -> ResponseReturnValue:
    """Opening the link does not use it up, since mail scanners open links too."""
    member = sign_in.invited_member(token)
    if member is None:
        return render_template(
            "people/accounts/sign_in/reset_expired.html", minutes=RESET_MINUTES
        ), 410
    form = NewPasswordForm()
    if form.validate_on_submit():
        try:
            start_session(sign_in.accept_invitation(token, form.password.data or ""))
        except InputError as error:
            show_error(form, error)
        else:
            flash("Your new password is saved, and you are signed out everywhere else.")
            return redirect(url_for("bugs.home"))
    page = render_template("people/accounts/sign_in/reset_password.html", form=form, member=member)
    return page, 422 if form.errors else 200
