"""The outbox channel for mail."""

import hashlib
from collections.abc import Collection
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr

from werkzeug.urls import iri_to_uri

from triage import clock
from triage.accounts.models import Member
from triage.config import current_settings
from triage.db import db, process_lock, transaction
from triage.notify import transport
from triage.notify.assignments import assignment_notice
from triage.notify.calls_for_help import call_for_help
from triage.notify.digests.sending import queued_digest
from triage.notify.invitations import invitation_for
from triage.notify.lapse_warnings import lapse_warning
from triage.notify.letters import CHANNEL, Letter, MailIntent, Recipient
from triage.notify.password_resets import reset_for
from triage.notify.pool_warnings import warning_notice
from triage.notify.reminders import follow_up_notice
from triage.outbox import store
from triage.outbox.loop import DeliveryReport, deliver, next_in_line
from triage.outbox.models import NOTHING_LEFT, Message, MessageState
from triage.text import one_line, without_direction_controls

_WRITERS = {"invitation": invitation_for, "password_reset": reset_for}
_NOTICE_WRITERS = {
    "assignment": assignment_notice,
    "stuck": call_for_help,
    "follow_up": follow_up_notice,
    "warning": warning_notice,
    "lapse_warning": lapse_warning,
}

# Seven bits, because not every server takes eight.
_WRAPPED = SMTP.clone(cte_type="7bit")
# Long lines keep links whole. In a header, the library would encode what it cannot fold.
_UNWRAPPED = _WRAPPED.clone(max_line_length=998)


class MailChannel:
    name = CHANNEL

    def __init__(self) -> None:
        self._settings = current_settings().mail

    def already_sent(self, message: Message) -> bool:
        """SMTP cannot be asked. A retry keeps its Message-ID, so that readers drop the copy."""
        file = transport.file_of(message.unique_key, self._settings)
        return not self._settings.host and file.exists()

    def send(self, message: Message) -> None:
        addressed = _address(message)
        if addressed is None:
            with transaction():
                store.finish(message, MessageState.SET_ASIDE, NOTHING_LEFT)
            return
        mail = self._compose(*addressed, message)
        if self._settings.host:
            transport.send_by_smtp(mail, self._settings)
        else:
            transport.save_to_folder(mail, transport.file_of(message.unique_key, self._settings))

    def after_refusal(self, message: Message) -> None:
        """No mail builds on another, so a refused one does not hold up the next."""
        store.finish(message, MessageState.SET_ASIDE, message.reason)

    def _compose(self, recipient: Recipient, letter: Letter, message: Message) -> EmailMessage:
        domain = parseaddr(self._settings.sender)[1].rpartition("@")[2]
        identity = f"{message.unique_key} {message.created_at.isoformat()}"
        mail = _with_bodies(letter)
        mail["From"] = self._settings.sender
        mail["To"] = Address(_header_text(recipient.name), addr_spec=recipient.address)
        mail["Subject"] = _header_text(letter.subject)
        mail["Date"] = format_datetime(clock.now())
        mail["Message-ID"] = f"<{hashlib.sha256(identity.encode()).hexdigest()[:32]}@{domain}>"
        mail["Auto-Submitted"] = "auto-generated"
        if letter.unsubscribe_link:
            mail["List-Unsubscribe"] = f"<{iri_to_uri(letter.unsubscribe_link)}>"
            mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        return mail


def _with_bodies(letter: Letter) -> EmailMessage:
    """A body that has to be encoded gets the short lines that MIME asks of it."""
    mail = EmailMessage(_UNWRAPPED if letter.body.isascii() else _WRAPPED)
    mail.set_content(without_direction_controls(letter.body))
    if letter.html:
        mail.policy = _WRAPPED
        html = without_direction_controls(letter.html)
        mail.add_alternative(html, subtype="html", cte="quoted-printable")
    mail.policy = _UNWRAPPED
    return mail


def _address(message: Message) -> tuple[Recipient, Letter] | None:
    intent = MailIntent.model_validate(message.intent)
    member = db.session.get_one(Member, intent.member_id) if intent.member_id else None
    if member and not member.active:
        return None
    if intent.kind == "digest" or member is None:
        return queued_digest(message, member)
    letter = _word(intent, member)
    return (Recipient(member.email, member.name), letter) if letter else None


def _word(intent: MailIntent, member: Member) -> Letter | None:
    if intent.kind in _NOTICE_WRITERS:
        return _NOTICE_WRITERS[intent.kind](member, intent.event_ids)
    return _WRITERS[intent.kind](member)


def _header_text(text: str) -> str:
    """The mail library decodes `=?...?=`, by which a bug's summary could add a header."""
    return one_line(text).replace("=?", "= ?")


def send_now(unique_keys: Collection[str]) -> DeliveryReport:
    """Send just this mail, whatever its back-off."""
    with process_lock(CHANNEL, wait=True):
        return deliver(MailChannel(), force=True, only=lambda m: m.unique_key in unique_keys)


def send_due_mail() -> DeliveryReport | None:
    if not next_in_line(CHANNEL):
        return None
    with process_lock(CHANNEL, wait=False) as is_ours:
        return deliver(MailChannel()) if is_ours else None
