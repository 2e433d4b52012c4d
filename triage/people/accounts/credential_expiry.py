"""With single sign-on, expires the API tokens and calendar feed of members who stop signing in.

The provider does not report who has left, and tokens never pass through it. Nothing expires until a
warning email has been sent.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.people.accounts.models import ApiToken, CalendarFeed, Member
from triage.people.accounts.settings import OidcSettings

EXPIRE_AFTER = timedelta(days=90)
USUAL_NOTICE = timedelta(days=14)
# The minimum for a late warning, as when single sign-on is turned on after a long absence.
SHORTEST_NOTICE = timedelta(days=7)

Credential = ApiToken | CalendarFeed


def _last_confirmed_at(credential: Credential) -> datetime:
    """Return the owner's last sign-in, or the credential's creation time if that is later."""
    times = (credential.member.signed_in_at, credential.created_at)
    return max(filter(None, times), default=clock.now())


def warning_time(credential: Credential) -> datetime:
    return _last_confirmed_at(credential) + EXPIRE_AFTER - USUAL_NOTICE


def expiry_time(credential: Credential, warned_at: datetime) -> datetime:
    usual = _last_confirmed_at(credential) + EXPIRE_AFTER
    return credential.lapses_at or max(usual, warned_at + SHORTEST_NOTICE)


def has_expired(credential: Credential) -> bool:
    is_due = credential.lapses_at is not None and credential.lapses_at <= clock.now()
    return is_due and current_settings(OidcSettings).is_on


def expiring_credentials(owner: Member | None = None) -> list[Credential]:
    """Return the credentials, of `owner` or everyone, whose warning is due or has been sent."""
    if not current_settings(OidcSettings).is_on:
        return []
    now = clock.now()
    return [each for each in _credentials(owner) if warning_time(each) <= now]


def record_sign_in(member: Member) -> None:
    """Cancel pending expiries and delete credentials that have expired. Needs a transaction."""
    for credential in _credentials(member):
        _delete_or_keep(credential)
    member.signed_in_at = clock.now()


def delete_expired_credentials() -> None:
    """Delete expired credentials. If single sign-on was turned off, reset their countdown."""

    def due() -> list[Credential]:
        is_off = not current_settings(OidcSettings).is_on
        return [each for each in _credentials() if has_expired(each) or (is_off and each.lapses_at)]

    if due():
        with transaction():
            for credential in due():
                if not has_expired(credential):
                    credential.member.signed_in_at = clock.now()
                _delete_or_keep(credential)


def _delete_or_keep(credential: Credential) -> None:
    if has_expired(credential):
        db.session.delete(credential)
    else:
        credential.lapses_at = None


def _credentials(owner: Member | None = None) -> list[Credential]:
    tokens, feeds = sa.select(ApiToken).order_by(ApiToken.id), sa.select(CalendarFeed)
    if owner:
        tokens, feeds = tokens.filter_by(member_id=owner.id), feeds.filter_by(member_id=owner.id)
    return [*db.session.scalars(tokens), *db.session.scalars(feeds)]
