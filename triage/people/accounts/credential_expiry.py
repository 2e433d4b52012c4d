"""With single sign-on, expires the tokens and feed of an absent member, after a warning."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from flask import render_template

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.mail.emails import EmailContent
from triage.core.outbox import store
from triage.core.outbox.models import NOTHING_LEFT, Message
from triage.core.settings import current_settings
from triage.people.accounts.emails import queue_email
from triage.people.accounts.members import active_members
from triage.people.accounts.models import ApiToken, CalendarFeed, Member, Role
from triage.people.accounts.settings import OidcSettings

EXPIRE_AFTER = timedelta(days=90)
USUAL_WARNING_PERIOD = timedelta(days=14)
# The minimum for a late warning, as when single sign-on is turned on after a long absence.
MIN_WARNING_PERIOD = timedelta(days=7)

Credential = ApiToken | CalendarFeed


def _last_confirmed_at(credential: Credential) -> datetime:
    """Return the owner's last sign-in, or the credential's creation time if that is later."""
    times = (credential.member.signed_in_at, credential.created_at)
    return max(filter(None, times), default=clock.now())


def warning_time(credential: Credential) -> datetime:
    return _last_confirmed_at(credential) + EXPIRE_AFTER - USUAL_WARNING_PERIOD


def expiry_time(credential: Credential, warned_at: datetime) -> datetime:
    usual = _last_confirmed_at(credential) + EXPIRE_AFTER
    return credential.lapses_at or max(usual, warned_at + MIN_WARNING_PERIOD)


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


def warn_and_expire() -> None:
    """Queue the warnings that are due, and set the expiry date once a warning was sent."""
    delete_expired_credentials()
    if not _unwarned_credentials():
        return
    with transaction():
        admins = [member for member in active_members() if member.has_role(Role.ADMIN)]
        for owner, credentials in _unwarned_credentials().items():
            key = f"lapse-{owner.id}-{min(map(warning_time, credentials)):%Y%m%d%H%M%S}"
            messages = [_ensure_queued(key, owner, to) for to in dict.fromkeys([owner, *admins])]
            # A refusal counts, and so does an admin's copy: an ex-member's mailbox may be closed.
            if sent_at := min(filter(None, (each.finished_at for each in messages)), default=None):
                for credential in credentials:
                    if warning_time(credential) <= sent_at:
                        credential.lapses_at = expiry_time(credential, sent_at)


def render_expiry_warning_email(recipient: Member, owner_ids: Sequence[int]) -> EmailContent | None:
    """Render the email, or return None if the owner has signed in since."""
    owner = db.session.get_one(Member, owner_ids[0])
    credentials = expiring_credentials(owner)
    if not (credentials and (recipient is owner or recipient.has_role(Role.ADMIN))):
        return None
    names = [
        f"The API token “{each.name}”" if isinstance(each, ApiToken) else "The calendar feed"
        for each in credentials
    ]
    times = [expiry_time(each, clock.now()) for each in credentials]
    body = render_template(
        "people/accounts/emails/expiry_warning.txt",
        member=recipient,
        owner=owner,
        expiries=zip(names, times, strict=True),
        days=EXPIRE_AFTER.days,
    )
    if recipient is owner:
        return EmailContent("Perf Triage: sign in, or your tokens and feed will expire", body)
    return EmailContent(f"Perf Triage: the tokens and feed of {owner.name} will expire", body)


def _unwarned_credentials() -> dict[Member, list[Credential]]:
    by_owner = defaultdict(list)
    for credential in expiring_credentials():
        if credential.lapses_at is None:
            by_owner[credential.member].append(credential)
    return by_owner


def _ensure_queued(key: str, owner: Member, recipient: Member) -> Message:
    key = f"{key}-{recipient.id}"
    message = store.find(key)
    if message is None:
        return queue_email("lapse_warning", recipient, unique_key=key, event_ids=[owner.id])
    if message.reason == NOTHING_LEFT:  # Single sign-on was off when it was due to be sent.
        store.make_due(message)
    return message
