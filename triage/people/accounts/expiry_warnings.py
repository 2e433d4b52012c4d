"""Warns a member and the admins before the member's API tokens and calendar feed expire."""

from collections import defaultdict
from collections.abc import Sequence

from flask import render_template

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.mail.emails import EmailContent
from triage.core.outbox import store
from triage.core.outbox.models import NOTHING_LEFT, Message
from triage.people.accounts import credential_expiry
from triage.people.accounts.emails import queue_mail
from triage.people.accounts.members import active_members
from triage.people.accounts.models import ApiToken, Member, Role


def warn_and_expire() -> None:
    """Queue the warnings that are due, and set the expiry date once a warning was sent."""
    credential_expiry.delete_expired_credentials()
    if not _unwarned_credentials():
        return
    with transaction():
        admins = [member for member in active_members() if member.has_role(Role.ADMIN)]
        for owner, credentials in _unwarned_credentials().items():
            key = f"lapse-{owner.id}-{min(map(credential_expiry.warning_time, credentials)):%Y%m%d%H%M%S}"
            mails = [_ensure_queued(key, owner, to) for to in dict.fromkeys([owner, *admins])]
            # A refusal counts, and so does an admin's copy: an ex-member's mailbox may be closed.
            if sent_at := min(filter(None, (mail.finished_at for mail in mails)), default=None):
                for credential in credentials:
                    if credential_expiry.warning_time(credential) <= sent_at:
                        credential.lapses_at = credential_expiry.expiry_time(credential, sent_at)


def render_expiry_warning_email(recipient: Member, owner_ids: Sequence[int]) -> EmailContent | None:
    """Render the email, or return None if the owner has signed in since."""
    owner = db.session.get_one(Member, owner_ids[0])
    credentials = credential_expiry.expiring_credentials(owner)
    if not (credentials and (recipient is owner or recipient.has_role(Role.ADMIN))):
        return None
    names = [
        f"The API token “{each.name}”" if isinstance(each, ApiToken) else "The calendar feed"
        for each in credentials
    ]
    times = [credential_expiry.expiry_time(each, clock.now()) for each in credentials]
    body = render_template(
        "people/accounts/emails/lapse_warning.txt",
        member=recipient,
        owner=owner,
        lapses=zip(names, times, strict=True),
        days=credential_expiry.EXPIRE_AFTER.days,
    )
    if recipient is owner:
        return EmailContent("Perf Triage: sign in, or your tokens and feed will lapse", body)
    return EmailContent(f"Perf Triage: the tokens and feed of {owner.name} will lapse", body)


def _unwarned_credentials() -> dict[Member, list[credential_expiry.Credential]]:
    by_owner = defaultdict(list)
    for credential in credential_expiry.expiring_credentials():
        if credential.lapses_at is None:
            by_owner[credential.member].append(credential)
    return by_owner


def _ensure_queued(key: str, owner: Member, recipient: Member) -> Message:
    key = f"{key}-{recipient.id}"
    mail = store.find(key)
    if mail is None:
        return queue_mail("lapse_warning", recipient, unique_key=key, event_ids=[owner.id])
    if mail.reason == NOTHING_LEFT:  # Single sign-on was off when it was due to be sent.
        store.make_due(mail)
    return mail
