"""One-time links and passwords. No account has a password until its owner chooses one.

With single sign-on, none of this lets anyone in, apart from a link printed on the server.
"""

import hashlib
import hmac
import secrets
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from triage import clock
from triage.accounts.members import member_by_email
from triage.accounts.models import Invitation, Member, SignInAttempt, new_session_key
from triage.config import current_settings
from triage.db import db, transaction
from triage.errors import InputError

INVITATION_LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(minutes=30)
MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 256
MAX_ATTEMPTS = 10
MAX_RESET_REQUESTS = 3
ATTEMPT_WINDOW = timedelta(minutes=15)


class TooManyAttemptsError(InputError):
    pass


def require_passwords() -> None:
    if current_settings().oidc.is_on:
        raise InputError(
            "Members sign in with single sign-on, so there are no passwords or mailed links. "
            "If it fails, `triage user invite EMAIL --print` on the server prints a sign-in link."
        )


def create_invitation(member: Member, *, by_mail: bool = False) -> str:
    """Return a link that signs `member` in once. Only a hash of its token is stored."""
    return _create_link(member, "/invitation", INVITATION_LIFETIME, is_printed=not by_mail)


def create_reset_link(member: Member) -> str:
    """An invitation that is short-lived, since anyone can have it sent."""
    return _create_link(member, "/reset-password", RESET_LIFETIME, is_printed=False)


def count_reset_request(email: str) -> None:
    """Apart from attempts to sign in, whose limit is what brings some people here."""
    require_passwords()
    _count_attempt(email, purpose="reset", limit=MAX_RESET_REQUESTS)


def invited_member(token: str) -> Member | None:
    invitation = db.session.get(Invitation, hash_token(token))
    if invitation is None or (current_settings().oidc.is_on and not invitation.is_printed):
        return None
    is_valid = invitation.expires_at > clock.now() and invitation.member.active
    return invitation.member if is_valid else None


def accept_invitation(token: str, password: str) -> Member:
    """Use up all of the member's links and, unless single sign-on is on, set their password."""
    password_hash = None if current_settings().oidc.is_on else _new_password_hash(password)
    with transaction():
        member = invited_member(token)
        if member is None:
            raise InputError("This link has been used or has expired.")
        db.session.execute(sa.delete(Invitation).where(Invitation.member_id == member.id))
        _forget_attempts(member.email)
        if password_hash:
            member.password_hash, member.session_key = password_hash, new_session_key()
    return member


def change_password(member: Member, *, current: str, password: str) -> None:
    """Sign them out everywhere and use up their links. Guesses at `current` count as attempts."""
    require_passwords()
    password_hash = _new_password_hash(password)
    if member.password_hash:
        _count_attempt(member.email)
        if not check_password_hash(member.password_hash, current):
            raise InputError("That is not your current password.", field="current")
    with transaction():
        db.session.execute(sa.delete(Invitation).where(Invitation.member_id == member.id))
        _forget_attempts(member.email)
        member.password_hash, member.session_key = password_hash, new_session_key()


def authenticate(email: str, password: str) -> Member:
    """Answer alike, and equally slowly, whether or not the address belongs to a member."""
    require_passwords()
    _count_attempt(email)
    member = member_by_email(email)
    password_hash = (member and member.password_hash) or _unguessable_hash()
    if not (check_password_hash(password_hash, password) and member and member.active):
        raise InputError("That address and password do not match.")
    with transaction():
        _forget_attempts(email)
    return member


def hash_token(token: str) -> str:
    """A fast hash will do: our tokens are random and long, unlike passwords."""
    return hashlib.sha256(token.encode()).hexdigest()


def _create_link(member: Member, path: str, lifetime: timedelta, *, is_printed: bool) -> str:
    token = secrets.token_urlsafe(32)
    with transaction():
        expires_at = clock.now() + lifetime
        db.session.add(
            Invitation(
                token_hash=hash_token(token),
                member=member,
                expires_at=expires_at,
                is_printed=is_printed,
            )
        )
    return current_settings().app.link(f"{path}/{token}")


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
    address_hash = _address_hash(email, purpose)
    with transaction():
        now = clock.now()
        is_old = SignInAttempt.attempted_at <= now - ATTEMPT_WINDOW
        db.session.execute(sa.delete(SignInAttempt).where(is_old))
        count = sa.select(sa.func.count()).where(SignInAttempt.address_hash == address_hash)
        if db.session.execute(count).scalar_one() >= limit:
            minutes = ATTEMPT_WINDOW // timedelta(minutes=1)
            raise TooManyAttemptsError(f"Too many attempts; try again in {minutes} minutes.")
        db.session.add(SignInAttempt(address_hash=address_hash, attempted_at=now))


def _forget_attempts(email: str) -> None:
    is_theirs = SignInAttempt.address_hash == _address_hash(email)
    db.session.execute(sa.delete(SignInAttempt).where(is_theirs))


def _address_hash(email: str, purpose: str = "sign-in") -> str:
    key = current_settings().app.secret_key.get_secret_value().encode()
    return hmac.new(key, f"{purpose} {email.strip().lower()}".encode(), "sha256").hexdigest()


@cache
def _unguessable_hash() -> str:
    return generate_password_hash(secrets.token_urlsafe())
