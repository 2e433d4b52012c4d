"""An SMTP server on loopback that records the emails it receives."""

import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def text_of(mail):
    return mail.get_body(("plain",)).get_content()


class Mailbox:
    def __init__(self, **options):
        self.mails = []
        self.refusals = {}  # The SMTP reply for each refused recipient.
        self.replies_after_data = []  # Given in turn, although the mail is kept.
        self.port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_exception):
        self._controller.stop()

    @property
    def settings(self):
        sender = "triage@example.org"
        return {"host": "127.0.0.1", "port": self.port, "security": "none", "sender": sender}

    @property
    def recipients(self):
        return sorted(mail["To"].addresses[0].addr_spec for mail in self.mails)

    def text_for(self, email):
        (mail,) = [m for m in self.mails if m["To"].addresses[0].addr_spec == email]
        return text_of(mail)

    async def handle_RCPT(self, _server, _session, envelope, email, _options):  # noqa: N802
        if email in self.refusals:
            return self.refusals[email]
        envelope.rcpt_tos.append(email)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.replies_after_data.pop(0) if self.replies_after_data else "250 OK"
