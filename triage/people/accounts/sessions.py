"""Server-side sessions. A cookie is valid only while its row exists and has not expired."""

import secrets
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.people.accounts.credential_expiry import record_sign_in
from triage.people.accounts.models import BrowserSession, Member
from triage.people.accounts.settings import OidcSettings
from triage.people.accounts.sign_in import hash_token

IDLE_LIFETIME = timedelta(days=30)
# With single sign-on, the member must authenticate with the provider again after this long.
PROVIDER_CHECK_INTERVAL = timedelta(days=1)

# Recording every use would make each page wait for the write lock.
_USE_PRECISION = timedelta(days=1)


def create_session(member: Member, *, replacing: str = "") -> str:
    """Create a session and return the key for its cookie. Only the key's hash is stored."""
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
        db.session.execute(sa.delete(BrowserSession).filter_by(key_hash=hash_token(key)))


def find_session(key: str, member_key: str) -> BrowserSession | None:
    """Return the session unless it has ended. It may still need a check with the provider."""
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
    return is_old and current_settings(OidcSettings).is_on


def record_use(session: BrowserSession) -> bool:
    """Keep the session from expiring. Return whether its lifetime was extended."""
    now, has_key = clock.now(), BrowserSession.key_hash == session.key_hash
    if now - session.used_at < _USE_PRECISION:
        return False
    with suppress(sa.exc.OperationalError), transaction():  # A full disk must not block reads.
        db.session.execute(sa.update(BrowserSession).where(has_key).values(used_at=now))
    return True
