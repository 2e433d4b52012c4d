"""Queues emails. They are rendered when sent, so the outbox holds no bug text or sign-in link."""

from dataclasses import dataclass

from triage.core.outbox.models import MAIL_CHANNEL

CHANNEL = MAIL_CHANNEL


@dataclass(frozen=True)
class EmailContent:
    subject: str
    body: str
    # The HTML alternative to `body`.
    html: str = ""
    unsubscribe_link: str = ""


@dataclass(frozen=True)
class Recipient:
    address: str
    name: str = ""
