"""A rendered email. Rendering waits until delivery, so the outbox holds no bug text or link."""

from dataclasses import dataclass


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
