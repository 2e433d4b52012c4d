"""Password sign-in, invitations and reset links. An account starts without a password.

With single sign-on, all of these are disabled except links printed on the server.
"""

import hmac
import secrets
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import AppSettings, current_settings
from triage.lib.errors import InputError, TooManyAttemptsError
from triage.people.accounts.members import member_by_email
from triage.people.accounts.models import (
    Invitation,
    Member,
    SignInAttempt,
    member_lock,
    new_session_key,
)
from triage.people.accounts.settings import OidcSettings
from triage.people.accounts.tokens import hash_token

INVITATION_LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(minutes=30)
MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 256
MAX_ATTEMPTS = 10
MAX_RESET_REQUESTS = 3
ATTEMPT_WINDOW = timedelta(minutes=15)
ATTEMPTS_LOCK = "sign-in-attempts"


def require_passwords() -> None:
    if current_settings(OidcSettings).is_on:
        raise InputError(
            "Members sign in with single sign-on, so there are no passwords or emailed links. "
            "If it fails, `triage user invite EMAIL --print` on the server prints a sign-in link."
        )


def create_invitation(member: Member, *, by_email: bool = False) -> str:
    """Return a link that signs `member` in once. Only a hash of its token is stored."""
    return _create_link(member, "/invitation", INVITATION_LIFETIME, is_printed=not by_email)


def create_reset_link(member: Member) -> str:
    """Return a reset link: an invitation with a short lifetime, as anyone can request one."""
    return _create_link(member, "/reset-password", RESET_LIFETIME, is_printed=False)


def count_reset_request(email: str) -> None:
    """Rate limit reset requests separately, so that a locked-out member can still reset."""
    require_passwords()
    _count_attempt(email, purpose="reset", limit=MAX_RESET_REQUESTS)


def invited_member(token: str) -> Member | None:
    invitation = db.session.get(Invitation, hash_token(token))
    if invitation is None or (current_settings(OidcSettings).is_on and not invitation.is_printed):
        return None
    is_valid = invitation.expires_at > clock.now() and invitation.member.active
    return invitation.member if is_valid else None


def accept_invitation(token: str, password: str) -> Member:
    """Invalidate all the member's links and, unless single sign-on is on, set their password."""
    password_hash = None if current_settings(OidcSettings).is_on else _new_password_hash(password)
    with transaction():
        member = invited_member(token)
        if member is None:
            raise InputError("This link has been used or has expired.")
        _reset_credentials(member, password_hash)
    return member


def change_password(member: Member, *, current: str, password: str) -> None:
    """Set the password and end all sessions and links. Guesses at `current` are rate limited."""
    require_passwords()
    password_hash = _new_password_hash(password)
    if member.password_hash:
        _count_attempt(member.email)
        if not check_password_hash(member.password_hash, current):
            raise InputError("That is not your current password.", field="current")
    with transaction():
        _reset_credentials(member, password_hash)


def authenticate(email: str, password: str) -> Member:
    """Return the member. The error and the timing do not reveal whether the email is known."""
    require_passwords()
    _count_attempt(email)
    member = member_by_email(email)
    password_hash = (member and member.password_hash) or _dummy_password_hash()
    if not (check_password_hash(password_hash, password) and member and member.active):
        raise InputError("That email and password do not match.")
    with transaction(ATTEMPTS_LOCK):
        _clear_attempts(email)
    return member


def _create_link(member: Member, path: str, lifetime: timedelta, *, is_printed: bool) -> str:
    token = secrets.token_urlsafe(32)
    with transaction(member_lock(member.id)):
        invitation = Invitation(token_hash=hash_token(token), member=member, is_printed=is_printed)
        invitation.expires_at = clock.now() + lifetime
        db.session.add(invitation)
    return current_settings(AppSettings).link(f"{path}/{token}")


def _reset_credentials(member: Member, password_hash: str | None) -> None:
    db.session.execute(sa.delete(Invitation).where(Invitation.member_id == member.id))
    _clear_attempts(member.email)
    if password_hash:
        member.password_hash, member.session_key = password_hash, new_session_key()


def _new_password_hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"Choose a password of {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.",
            field="password",
        )
    if password.isspace():
        raise InputError("Choose a password that is more than spaces.", field="password")
    return generate_password_hash(password)


def _count_attempt(email: str, *, purpose: str = "sign-in", limit: int = MAX_ATTEMPTS) -> None:
    email_hash = _hash_email(email, purpose)
    with transaction(ATTEMPTS_LOCK):
        now = clock.now()
        is_old = SignInAttempt.attempted_at <= now - ATTEMPT_WINDOW
        db.session.execute(sa.delete(SignInAttempt).where(is_old))
        count = sa.select(sa.func.count()).where(SignInAttempt.address_hash == email_hash)
        if db.session.execute(count).scalar_one() >= limit:
            minutes = ATTEMPT_WINDOW // timedelta(minutes=1)
            raise TooManyAttemptsError(f"Too many attempts; try again in {minutes} minutes.")
        db.session.add(SignInAttempt(address_hash=email_hash, attempted_at=now))


def _clear_attempts(email: str) -> None:
    db.session.execute(sa.delete(SignInAttempt).filter_by(address_hash=_hash_email(email)))


def _hash_email(email: str, purpose: str = "sign-in") -> str:
    key = current_settings(AppSettings).secret_key.get_secret_value().encode()
    return hmac.new(key, f"{purpose} {email.strip().lower()}".encode(), "sha256").hexdigest()


@cache
def _dummy_password_hash() -> str:
    return generate_password_hash(secrets.token_urlsafe())
