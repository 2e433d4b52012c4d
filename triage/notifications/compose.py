"""Composes a queued email of any kind, by calling the feature that it comes from."""

from triage.core.db import db
from triage.core.mail.letters import Letter, Recipient
from triage.core.outbox.models import Message
from triage.notifications.assignments import assignment_notice
from triage.notifications.calls_for_help import call_for_help
from triage.notifications.digests.sending import queued_digest
from triage.notifications.lost_writes import lost_write_notice
from triage.notifications.pool_warnings import warning_notice
from triage.notifications.reminders import follow_up_notice
from triage.people.accounts.emails import MailIntent
from triage.people.accounts.invitations import invitation_for
from triage.people.accounts.lapse_warnings import lapse_warning
from triage.people.accounts.models import Member
from triage.people.accounts.password_resets import reset_for

_SIGN_IN_RENDERERS = {"invitation": invitation_for, "password_reset": reset_for}
_NOTIFICATION_RENDERERS = {
    "assignment": assignment_notice,
    "stuck": call_for_help,
    "follow_up": follow_up_notice,
    "warning": warning_notice,
    "lost_write": lost_write_notice,
    "lapse_warning": lapse_warning,
}


def compose_email(message: Message) -> tuple[Recipient, Letter] | None:
    intent = MailIntent.model_validate(message.intent)
    member = db.session.get_one(Member, intent.member_id) if intent.member_id else None
    if member and not member.active:
        return None
    if intent.kind == "digest" or member is None:
        return queued_digest(message, member)
    if intent.kind in _NOTIFICATION_RENDERERS:
        content = _NOTIFICATION_RENDERERS[intent.kind](member, intent.event_ids)
    else:
        content = _SIGN_IN_RENDERERS[intent.kind](member)
    return (Recipient(member.email, member.name), content) if content else None
