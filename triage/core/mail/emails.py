"""The content and the recipient of an email."""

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
    email: str
    name: str = ""
