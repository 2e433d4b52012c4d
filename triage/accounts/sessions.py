"""Sessions on the server. A cookie signs in only while its row is here and recent enough."""

import secrets
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from triage import clock
from triage.accounts.lapsing import record_sign_in
from triage.accounts.models import BrowserSession, Member
from triage.accounts.sign_in import hash_token
from triage.config import current_settings
from triage.db import db, transaction

IDLE_LIFETIME = timedelta(days=30)
# With single sign-on, the provider must vouch for the member again after this long.
PROVIDER_CHECK_INTERVAL = timedelta(days=1)

# Noting every use would make each page wait its turn among the writers.
_USE_PRECISION = timedelta(days=1)


def create_session(member: Member, *, replacing: str = "") -> str:
    """Return the key for the browser's cookie. Only its hash is stored."""
    key = secrets.token_urlsafe(32)
    with transaction():
        now = clock.now()
        end_session(replacing)
        is_expired = BrowserSession.used_at <= now - IDLE_LIFETIME
        db.session.execute(sa.delete(BrowserSession).where(is_expired))
        db.session.add(
            BrowserSession(key_hash=hash_token(key), member=member, signed_in_at=now, used_at=now)
        )
        record_sign_in(member)
    return key


def end_session(key: str) -> None:
    with transaction():
        is_it = BrowserSession.key_hash == hash_token(key)
        db.session.execute(sa.delete(BrowserSession).where(is_it))


def find_session(key: str, member_key: str) -> BrowserSession | None:
    """The session, unless it has ended. It may still need a check with the provider."""
    query = (
        sa.select(BrowserSession)
        .join(BrowserSession.member)
        .options(sa.orm.contains_eager(BrowserSession.member))
        .where(BrowserSession.key_hash == hash_token(key))
        .where(BrowserSession.used_at > clock.now() - IDLE_LIFETIME)
        .where(Member.session_key == member_key, Member.active)
    )
    return db.session.scalar(query)


def needs_provider_check(session: BrowserSession) -> bool:
    is_old = clock.now() - session.signed_in_at >= PROVIDER_CHECK_INTERVAL
    return is_old and current_settings().oidc.is_on


def record_use(session: BrowserSession) -> bool:
    """Keep the session from expiring. Return whether its lifetime was extended."""
    now, is_it = clock.now(), BrowserSession.key_hash == session.key_hash
    if now - session.used_at < _USE_PRECISION:
        return False
    with suppress(sa.exc.OperationalError), transaction():  # A full disk stops no reader.
        db.session.execute(sa.update(BrowserSession).where(is_it).values(used_at=now))
    return True
