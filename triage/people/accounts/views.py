"""The account page, where a member manages their password, calendar feed and API tokens."""

from collections.abc import Callable

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.edit_forms import transaction_if_unchanged
from triage.core.web.form_errors import flash_errors, on_input_error, validate
from triage.people.accounts import credential_expiry, tokens
from triage.people.accounts.access import current_member, start_session
from triage.people.accounts.auth import passwords
from triage.people.accounts.forms import ChangePasswordForm, TokenForm
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page()


@blueprint.post("/password")
def change_password() -> ResponseReturnValue:
    if current_settings(OidcSettings).is_on:
        return _redirect("You sign in with single sign-on, so you have no password here.", "error")
    member, form = current_member(), ChangePasswordForm()
    validate(form, lambda: _page(password_form=form))
    current, password = form.current.data or "", form.password.data or ""
    passwords.change_password(member, current=current, password=password)
    start_session(member)
    return _redirect("Your new password is saved, and you are signed out everywhere else.")


@blueprint.post("/feed")
def renew_feed() -> ResponseReturnValue:
    return _change_feed(tokens.renew_feed, "Your feed has a new URL. Add it to your calendar.")


@blueprint.post("/feed/end")
def end_feed() -> ResponseReturnValue:
    return _change_feed(tokens.revoke_feed, "Your feed is off.")


@blueprint.post("/tokens")
def create_token() -> ResponseReturnValue:
    """Show the token without a redirect, which would have to carry it in the cookie."""
    form = TokenForm()
    validate(form, lambda: _page(token_form=form))
    return _page(new_token=tokens.create_token(current_member(), form.name.data or ""))


@blueprint.post("/tokens/<int:token_id>/revoke")
def revoke_token(token_id: int) -> ResponseReturnValue:
    refusal = "You have no such token; it may be revoked already."
    on_input_error(lambda _: _redirect(refusal, "error"))
    # Compare hashes, in case the database has reused a revoked token's id.
    with transaction_if_unchanged("the token", lambda: _hash_of(token_id)):
        name = tokens.revoke_token(token_id, owner=current_member())
    return _redirect(f"The token “{name}” is revoked.")


def _change_feed(change: Callable[[Member], None], message: str) -> ResponseReturnValue:
    flash_errors(url_for(".index"))
    with transaction_if_unchanged("your feed", lambda: _feed_url(current_member())):
        change(current_member())
    return _redirect(message)


def _feed_url(member: Member) -> str | None:
    secret = tokens.feed_secret(member)
    return secret and url_for("calendar.feed", secret=secret, _external=True)


def _hash_of(token_id: int) -> str | None:
    return {each.id: each.token_hash for each in tokens.list_tokens(current_member())}.get(token_id)


def _redirect(message: str, category: str = "message") -> ResponseReturnValue:
    flash(message, category)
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
        expiry_days=credential_expiry.EXPIRE_AFTER.days,
        feed_url=_feed_url(member),
    )
