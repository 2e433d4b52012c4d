"""The outbox channel for email: renders each message, and sends it or saves it to a folder."""

import hashlib
from collections.abc import Callable, Collection
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr

from werkzeug.urls import iri_to_uri

from triage.core import clock
from triage.core.db import process_lock, transaction
from triage.core.mail import transport
from triage.core.mail.emails import EmailContent, Recipient
from triage.core.mail.settings import MailSettings
from triage.core.outbox import store
from triage.core.outbox.loop import DeliveryReport, deliver, deliver_if_due
from triage.core.outbox.models import EMAIL_CHANNEL, NOTHING_LEFT, Message, MessageState
from triage.core.outbox.pause import current_pause, describe_pause
from triage.core.settings import current_settings
from triage.core.slots import Slot
from triage.lib.output import say, warn
from triage.lib.text import one_line, pluralize, without_direction_controls

# Returns the recipient and text of a queued email, or None if it is no longer wanted.
COMPOSE_EMAIL: Slot[Callable[[Message], tuple[Recipient, EmailContent] | None]] = Slot(
    "compose_email"
)

# Use 7-bit encoding, because not every server accepts 8-bit.
_WRAPPED = SMTP.clone(cte_type="7bit")
# Long lines keep URLs whole. In a header, the library would encode what it cannot fold.
_UNWRAPPED = _WRAPPED.clone(max_line_length=998)


class EmailChannel:
    name = EMAIL_CHANNEL

    def __init__(self) -> None:
        self._settings = current_settings(MailSettings)

    def locks(self, message: Message) -> list[str]:
        return [self.name]

    def already_sent(self, message: Message) -> bool:
        """Check the folder. SMTP cannot be queried, so retries reuse the Message-ID instead."""
        file = transport.email_path(message.unique_key, self._settings)
        return not self._settings.host and file.exists()

    def send(self, message: Message) -> None:
        rendered = COMPOSE_EMAIL.get()(message)
        if rendered is None:
            with transaction(*self.locks(message)):
                store.finish(message, MessageState.SET_ASIDE, NOTHING_LEFT)
            return
        email = self._compose(*rendered, message)
        if self._settings.host:
            transport.send_by_smtp(email, self._settings)
        else:
            transport.save_to_folder(
                email, transport.email_path(message.unique_key, self._settings)
            )

    def after_refusal(self, message: Message) -> None:
        """Set the email aside: emails are independent, so it must not block the next one."""
        store.finish(message, MessageState.SET_ASIDE, message.reason)

    def _compose(
        self, recipient: Recipient, content: EmailContent, message: Message
    ) -> EmailMessage:
        domain = parseaddr(self._settings.sender)[1].rpartition("@")[2]
        identity = f"{message.unique_key} {message.created_at.isoformat()}"
        email = _with_bodies(content)
        email["From"] = self._settings.sender
        email["To"] = Address(_header_text(recipient.name), addr_spec=recipient.email)
        email["Subject"] = _header_text(content.subject)
        email["Date"] = format_datetime(clock.now())
        email["Message-ID"] = f"<{hashlib.sha256(identity.encode()).hexdigest()[:32]}@{domain}>"
        email["Auto-Submitted"] = "auto-generated"
        if content.unsubscribe_link:
            email["List-Unsubscribe"] = f"<{iri_to_uri(content.unsubscribe_link)}>"
            email["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        return email


def _with_bodies(content: EmailContent) -> EmailMessage:
    """Create the email with its bodies. An encoded body gets the short lines that MIME requires."""
    email = EmailMessage(_UNWRAPPED if content.body.isascii() else _WRAPPED)
    email.set_content(without_direction_controls(content.body))
    if content.html:
        email.policy = _WRAPPED
        html = without_direction_controls(content.html)
        email.add_alternative(html, subtype="html", cte="quoted-printable")
    email.policy = _UNWRAPPED
    return email


def _header_text(text: str) -> str:
    """Break up `=?`: the library decodes it, which would let a bug's summary inject a header."""
    return one_line(text).replace("=?", "= ?")


def send_now(unique_keys: Collection[str]) -> DeliveryReport:
    """Send just these emails now, ignoring their back-off."""
    with process_lock(EMAIL_CHANNEL, wait=True):
        return deliver(EmailChannel(), force=True, unique_keys=unique_keys)


def send_due_emails() -> DeliveryReport | None:
    return deliver_if_due(EmailChannel())


def send_and_report(unique_keys: set[str], noun: str) -> None:
    report, settings = send_now(unique_keys), current_settings(MailSettings)
    if settings.host:
        say(f"Sent {pluralize(report.sent, noun)}.")
    else:
        say(f"Saved {pluralize(report.sent, noun)} in {settings.folder}, as no mail.host is set.")
    for email, problem in report.problems.items():
        warn(f"{email}: {problem}")
    if report.sent < len(unique_keys):
        if pause := current_pause():
            warn(describe_pause(pause))
        raise SystemExit(1)
