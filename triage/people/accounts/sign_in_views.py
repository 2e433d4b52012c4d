"""Signing in by password or by a one-time link, and signing out."""

import re

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.forms import show_error
from triage.core.web.submissions.repeats import repeatable
from triage.lib.errors import InputError
from triage.people.accounts import sign_in
from triage.people.accounts.access import end_session, is_due_for_provider_check, start_session
from triage.people.accounts.forms import NewPasswordForm, SignInForm
from triage.people.accounts.settings import OidcSettings

blueprint = Blueprint("sign_in", __name__)

# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x20]*")


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def form() -> ResponseReturnValue:
    if current_settings(OidcSettings).is_on:
        return _single_sign_on_page()
    form = SignInForm()
    status = 422 if form.is_submitted() else 200
    if form.validate_on_submit():
        try:
            start_session(sign_in.authenticate(form.email.data or "", form.password.data or ""))
        except InputError as error:
            show_error(form, error)
            status = 429 if isinstance(error, sign_in.TooManyAttemptsError) else status
        else:
            return go_on_to(request.args.get("next", ""))
    return render_template("people/accounts/sign_in/form.html", form=form), status


@blueprint.route("/invitation/<token>", methods=["GET", "POST"])
@public
def invitation(token: str) -> ResponseReturnValue:
    """Opening the link does not use it up, since mail scanners open links too."""
    member = sign_in.invited_member(token)
    if member is None:
        abort(410, _advice_on_dead_link())
    form = NewPasswordForm()
    if form.validate_on_submit():
        try:
            start_session(sign_in.accept_invitation(token, form.password.data or ""))
        except InputError as error:
            show_error(form, error)
        else:
            return redirect(url_for("bugs.home"))
    page = render_template("people/accounts/sign_in/invitation.html", form=form, member=member)
    return page, 422 if form.errors else 200


@blueprint.post("/sign-out")
@public
@repeatable
def sign_out() -> ResponseReturnValue:
    """Public, so that it also ends a session that waits for its check with the provider."""
    end_session()
    return redirect(url_for(".form"))


def go_on_to(wanted: str) -> ResponseReturnValue:
    """Redirect to the page that someone wanted before signing in, if it is one of ours."""
    return redirect(request.script_root + (wanted if _OWN_PATH.fullmatch(wanted) else "/"))


def _advice_on_dead_link() -> str:
    if (oidc := current_settings(OidcSettings)).is_on:
        return f"Sign in with {oidc.name} instead."
    return "It has been used or has expired. Ask your coordinator for a new one."


def _single_sign_on_page() -> ResponseReturnValue:
    start = url_for("oidc.start", next=request.args.get("next"))
    is_check = is_due_for_provider_check()
    page = render_template(
        "people/accounts/sign_in/single_sign_on.html", start=start, is_check=is_check
    )
    # Not a redirect: after a form, the policy's form-action would stop one to the provider.
    headers = {"Refresh": f"0; url={start}"} if is_check else {}
    return page, 403 if request.method == "POST" else 200, headers
