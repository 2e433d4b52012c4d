"""A member's API tokens, of which only hashes are stored, and their calendar feed's secret."""

import hashlib
import secrets
from datetime import timedelta
from itertools import count

import sqlalchemy as sa
from itsdangerous import BadSignature, Signer

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.deferred_writes import write_soon
from triage.core.db.queries import execute_bulk
from triage.core.settings import AppSettings, current_settings
from triage.lib.errors import InputError
from triage.lib.text import one_line, validate_text
from triage.people.accounts.credential_expiry import has_expired
from triage.people.accounts.members import require_member
from triage.people.accounts.models import (
    ApiToken,
    CalendarFeed,
    Member,
    member_lock,
)

MAX_NAME_LENGTH = 100
MAX_TOKENS = 50

# Identifies a token to people and secret scanners, and keeps it from starting with `-`.
_PREFIX = "triage_"
# Recording every use would turn each read into a write.
_USE_PRECISION = timedelta(minutes=1)


def create_token(member: Member, name: str | None = None) -> str:
    """Create and return a token, which cannot be shown again. The default name is "Token N"."""
    token = _PREFIX + secrets.token_urlsafe(32)
    with transaction(member_lock(member.id)):
        require_member(member.email)
        taken = [each.name for each in list_tokens(member)]
        if len(taken) >= MAX_TOKENS:
            raise InputError(f"A member may have {MAX_TOKENS} tokens; revoke one first.")
        if name is None:
            name = next(f"Token {n}" for n in count(1) if f"Token {n}" not in taken)
        name = validate_text(
            one_line(name), field="name", label="token's name", limit=MAX_NAME_LENGTH
        )
        if name in taken:
            raise InputError("Another token has that name; choose a different one.", field="name")
        db.session.add(
            ApiToken(member=member, name=name, token_hash=hash_token(token), created_at=clock.now())
        )
    return token


def list_tokens(owner: Member | None = None) -> list[ApiToken]:
    """Return the unexpired tokens of `owner`, or of everyone, oldest first."""
    query = sa.select(ApiToken).order_by(ApiToken.id)
    found = db.session.scalars(query.where(ApiToken.member == owner) if owner else query)
    return [token for token in found if not has_expired(token)]


def revoke_token(token_id: int, *, owner: Member | None = None) -> str:
    """Delete the token and return its name. With `owner`, only their tokens can be found."""
    with transaction():
        token = next((each for each in list_tokens(owner) if each.id == token_id), None)
        if token is None:
            raise InputError(f"There is no token {token_id}; it may be revoked already.")
        db.session.delete(token)
        return token.name


def member_for_token(token: str) -> Member | None:
    """Return the token's member, if active, and record the use to the minute."""
    if not token.isascii():
        return None
    has_hash = ApiToken.token_hash == hash_token(token)
    found = db.session.scalar(sa.select(ApiToken).where(has_hash))
    if found is None or not found.member.active or has_expired(found):
        return None
    member, now = found.member, clock.now()
    if found.last_used_at is None or now - found.last_used_at >= _USE_PRECISION:
        is_older = ApiToken.last_used_at.is_(None) | (ApiToken.last_used_at < now)
        record = sa.update(ApiToken).where(has_hash, is_older).values(last_used_at=now)
        write_soon(f"token {found.id}", lambda: execute_bulk(record), member_lock(member.id))
    return member


def feed_secret(member: Member) -> str | None:
    feed = db.session.get(CalendarFeed, member.id)
    return _signer().sign(feed.key).decode() if feed and not has_expired(feed) else None


def renew_feed(member: Member) -> None:
    """Give the member a new feed secret, which invalidates any earlier one."""
    with transaction(member_lock(member.id)):
        require_member(member.email)
        key, now = secrets.token_hex(12), clock.now()
        db.session.merge(CalendarFeed(member_id=member.id, key=key, created_at=now, lapses_at=None))


def revoke_feed(member: Member) -> None:
    with transaction(member_lock(member.id)):
        db.session.execute(sa.delete(CalendarFeed).where(CalendarFeed.member_id == member.id))


def member_for_feed(secret: str) -> Member | None:
    try:
        key = _signer().unsign(secret).decode()
    except BadSignature:
        return None
    feed = db.session.scalar(sa.select(CalendarFeed).where(CalendarFeed.key == key))
    return feed.member if feed and feed.member.active and not has_expired(feed) else None


def _signer() -> Signer:
    secret_key = current_settings(AppSettings).secret_key.get_secret_value()
    return Signer(secret_key, salt="calendar-feed", digest_method=hashlib.sha256)


def hash_token(token: str) -> str:
    """Hash a token. A fast hash is enough because tokens are long and random."""
    return hashlib.sha256(token.encode()).hexdigest()
