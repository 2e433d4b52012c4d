"""Sends a finished email over SMTP, or saves it to a folder."""

import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import parseaddr
from pathlib import Path

from triage.core.mail.settings import MailSettings
from triage.core.outbox.loop import ChannelDownError, RefusedError, RetryError
from triage.lib.http import deadline_reader, describe_failure
from triage.lib.text import shorten

TIMEOUT_SECONDS = 30
MAX_REPLY_BYTES = 1_000_000
# After more refusals, a server may suspect us of harvesting email addresses.
_MAX_REFUSALS = 3
_CLOSING = 421
_DEFAULT_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class _Smtp(smtplib.SMTP):
    def getreply(self) -> tuple[int, bytes]:
        # smtplib opens a reader when it has none: for the greeting, and again after STARTTLS.
        if self.file is None and self.sock is not None:
            self.file = deadline_reader(self.sock, MAX_REPLY_BYTES)
        return super().getreply()


class _SmtpOverTls(_Smtp, smtplib.SMTP_SSL):
    pass


def send_by_smtp(email: EmailMessage, settings: MailSettings) -> None:
    with _connection(settings) as server:
        try:
            server.send_message(email)
        except smtplib.SMTPRecipientsRefused as error:
            raise _refusal(*next(iter(error.recipients.values()))) from None
        except smtplib.SMTPDataError as error:
            raise _refusal(error.smtp_code, error.smtp_error) from None


def probe_recipients(emails: Sequence[str], settings: MailSettings) -> dict[str, Exception]:
    """Send RCPT TO for each recipient, but no email. Return the first few refusals."""
    refusals: dict[str, Exception] = {}
    with _connection(settings) as server:
        server.ehlo_or_helo_if_needed()
        for email in emails:
            # One SMTP transaction each, as for real email: a server may limit recipients.
            code, reply = server.mail(parseaddr(settings.sender)[1])
            if code != 250:
                raise smtplib.SMTPResponseException(code, reply)
            code, reply = server.rcpt(email)
            if code not in (250, 251):
                refusals[email] = _refusal(code, reply)
            if len(refusals) == _MAX_REFUSALS or code == _CLOSING:
                break
            server.rset()
    return refusals


@contextmanager
def _connection(settings: MailSettings) -> Iterator[smtplib.SMTP]:
    """Yield a logged-in connection. Errors not specific to one email raise `ChannelDownError`."""
    host, port = settings.host, settings.port or _DEFAULT_PORTS[settings.security]
    server: smtplib.SMTP | None = None
    try:
        context = None if settings.security == "none" else ssl.create_default_context()
        if settings.security == "tls":
            server = _SmtpOverTls(host, port, timeout=TIMEOUT_SECONDS, context=context)
        else:
            server = _Smtp(host, port, timeout=TIMEOUT_SECONDS)
        if settings.security == "starttls":
            server.starttls(context=context)
        if settings.username:
            server.login(settings.username, settings.password.get_secret_value())
        yield server
        with suppress(OSError):  # The email was accepted; a failed QUIT must not cause a resend.
            server.quit()
    except (OSError, UnicodeError) as error:
        raise ChannelDownError(f"The mail server {host}:{port} {_describe_error(error)}.") from None
    finally:
        if server:
            server.close()


def email_path(unique_key: str, settings: MailSettings) -> Path:
    return settings.folder / f"{unique_key}.eml"


def save_to_folder(email: EmailMessage, file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # Emails hold sign-in links.
        draft = file.with_suffix(".part")
        draft.write_bytes(email.as_bytes())
        draft.replace(file)
    except OSError as error:
        raise ChannelDownError(f"Cannot write to {file.parent}: {error.strerror}.") from None


def _refusal(code: int, reply: bytes | str) -> Exception:
    kind = RefusedError if code >= 500 else RetryError
    return kind(f"The mail server answered {_reply_text(code, reply)}")


def _reply_text(code: int, reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return f"{code} {shorten(text, 200)}"


def _describe_error(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError() | UnicodeError():
            return "does not accept mail.username and mail.password"
        case smtplib.SMTPNotSupportedError():
            return "does not offer what mail.security or mail.username asks for"
        case smtplib.SMTPResponseException():
            return f"answered {_reply_text(error.smtp_code, error.smtp_error)}"
        case _:
            # smtplib wraps a timeout in an error of its own.
            cause = error.__context__
            return describe_failure(cause if isinstance(cause, TimeoutError) else error)
