"""Password reset pages: request a link by email, then choose a new password."""

from functools import partial

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.form_errors import validate
from triage.people.accounts.access import start_session
from triage.people.accounts.auth.emails import RESET_MINUTES, request_reset
from triage.people.accounts.auth.passwords import accept_invitation, invited_member
from triage.people.accounts.forms import NewPasswordForm, ResetRequestForm
from triage.people.accounts.settings import OidcSettings

blueprint = Blueprint("password_reset", __name__, url_prefix="/reset-password")


@blueprint.before_request
def redirect_if_single_sign_on() -> ResponseReturnValue | None:
    """With single sign-on, redirect to the sign-in page, which explains what to do."""
    return redirect(url_for("sign_in.form")) if current_settings(OidcSettings).is_on else None


@blueprint.route("", methods=["GET", "POST"])
@public
def ask() -> ResponseReturnValue:
    form = ResetRequestForm()
    page = partial(render_template, "people/accounts/auth/reset_request.html", form=form)
    if not form.is_submitted():
        return page()
    validate(form, page)
    request_reset(form.email.data or "")
    return redirect(url_for(".sent"))


@blueprint.get("/sent")
@public
def sent() -> ResponseReturnValue:
    return render_template("people/accounts/auth/reset_sent.html", minutes=RESET_MINUTES)


@blueprint.route("/<token>", methods=["GET", "POST"])
@public
def choose(token: str) -> ResponseReturnValue:
    """Only a POST uses up the link, because email scanners open links too."""
    if (member := invited_member(token)) is None:
        expired = render_template("people/accounts/auth/reset_expired.html", minutes=RESET_MINUTES)
        return expired, 410
    form = NewPasswordForm()
    page = partial(render_template, "people/accounts/auth/reset.html", form=form, member=member)
    if not form.is_submitted():
        return page()
    validate(form, page)
    start_session(accept_invitation(token, form.password.data or ""))
    flash("Your new password is saved, and you are signed out everywhere else.")
    return redirect(url_for("bugs.home"))
