"""Your account: password, calendar feed and tokens."""

from collections.abc import Callable

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.edit_forms import unchanged
from triage.core.web.forms import show_error
from triage.lib.errors import InputError
from triage.people.accounts import credential_expiry, sign_in, tokens
from triage.people.accounts.access import current_member, start_session
from triage.people.accounts.forms import ChangePasswordForm, TokenForm, status_for
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page()


@blueprint.post("/password")
def change_password() -> ResponseReturnValue:
    if current_settings(OidcSettings).is_on:
        return _done("You sign in with single sign-on, so you have no password here.", "error")
    member, form = current_member(), ChangePasswordForm()
    try:
        sign_in.change_password(
            member, current=form.current.data or "", password=form.password.data or ""
        )
    except InputError as error:
        show_error(form, error)
        return _page(password_form=form), status_for(error)
    start_session(member)
    return _done("Your new password is saved, and you are signed out everywhere else.")


@blueprint.post("/feed")
def renew_feed() -> ResponseReturnValue:
    return _change_feed(tokens.renew_feed, "Your feed has a new address. Give it to your calendar.")


@blueprint.post("/feed/end")
def end_feed() -> ResponseReturnValue:
    return _change_feed(tokens.revoke_feed, "Your feed is off.")


@blueprint.post("/tokens")
def create_token() -> ResponseReturnValue:
    """No redirect follows, since the token would have to travel in the cookie."""
    form = TokenForm()
    try:
        token = tokens.create_token(current_member(), form.name.data or "")
    except InputError as error:
        show_error(form, error)
        return _page(token_form=form), 422
    return _page(new_token=token)


@blueprint.post("/tokens/<int:token_id>/revoke")
def revoke_token(token_id: int) -> ResponseReturnValue:
    try:
        # SQLite gives the number of a revoked one to the next.
        with unchanged("the token", lambda: _hash_of(token_id)):
            name = tokens.revoke_token(token_id, owner=current_member())
    except InputError:
        return _done("You have no such token; it may be revoked already.", "error")
    return _done(f"The token “{name}” is revoked.")


def _change_feed(change: Callable[[Member], None], outcome: str) -> ResponseReturnValue:
    try:
        with unchanged("your feed", lambda: _feed_address(current_member())):
            change(current_member())
    except InputError as error:
        return _done(str(error), "error")
    return _done(outcome)


def _feed_address(member: Member) -> str | None:
    secret = tokens.feed_secret(member)
    return secret and url_for("calendar.feed", secret=secret, _external=True)


def _hash_of(token_id: int) -> str | None:
    return {each.id: each.token_hash for each in tokens.list_tokens(current_member())}.get(token_id)


def _done(outcome: str, category: str = "message") -> ResponseReturnValue:
    flash(outcome, category)
    return redirect(url_for(".index"))


def _page(
    *,
    password_form: ChangePasswordForm | None = None,
    token_form: TokenForm | None = None,
    new_token: str | None = None,
) -> str:
    member = current_member()
    return render_template(
        "people/accounts/account.html",
        member=member,
        password_form=password_form or ChangePasswordForm(formdata=None),
        token_form=token_form or TokenForm(formdata=None),
        tokens=tokens.list_tokens(member),
        new_token=new_token,
        lapse_days=credential_expiry.EXPIRE_AFTER.days,
        feed_address=_feed_address(member),
    )
