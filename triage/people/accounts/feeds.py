"""The secret in the URL of a member's calendar feed.

It is signed instead of hashed, so that their page can show it again while a copy of the database
alone does not reveal it.
"""

import hashlib
import secrets

import sqlalchemy as sa
from itsdangerous import BadSignature, Signer

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import AppSettings, current_settings
from triage.people.accounts.credential_expiry import has_expired
from triage.people.accounts.members import require_member
from triage.people.accounts.models import CalendarFeed, Member


def feed_secret(member: Member) -> str | None:
    feed = db.session.get(CalendarFeed, member.id)
    return _signer().sign(feed.key).decode() if feed and not has_expired(feed) else None


def renew_feed(member: Member) -> None:
    """Give the member a new feed secret, which invalidates any earlier one."""
    with transaction():
        require_member(member.email)
        key, now = secrets.token_hex(12), clock.now()
        db.session.merge(CalendarFeed(member_id=member.id, key=key, created_at=now, lapses_at=None))


def revoke_feed(member: Member) -> None:
    with transaction():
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
