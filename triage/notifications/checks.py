"""Checks the mail server and the chat webhook for `triage check`, without sending anything."""

from collections.abc import Iterator
from email.utils import parseaddr

from triage.core.checks import CheckLevel, CheckResult
from triage.core.mail.settings import MailSettings
from triage.core.mail.transport import probe_recipients
from triage.core.outbox.loop import ChannelDownError, RefusedError
from triage.core.settings import current_settings
from triage.lib.text import pluralize
from triage.notifications.chat.channel import last_post_error, probe_server
from triage.notifications.digests.subscriptions import active_subscriptions
from triage.notifications.settings import ChatSettings
from triage.people.accounts.members import active_members
from triage.people.accounts.models import Role

MAX_RECIPIENTS = 25


def check_email(*, with_members: bool) -> Iterator[CheckResult]:
    settings = current_settings(MailSettings)
    if not settings.host:
        text = f"Email only goes to the folder {settings.folder}."
        fix = "Set mail.host and mail.sender to send it."
        yield CheckResult("Mail", CheckLevel.WARNING, text, fix)
        return
    known = _recipients() if with_members else []
    emails = known[:MAX_RECIPIENTS] or [parseaddr(settings.sender)[1]]
    try:
        refusals = probe_recipients(emails, settings)
    except ChannelDownError as error:
        fix = "Correct mail.host, port, security, sender, username or password."
        yield CheckResult("Mail", CheckLevel.FAILED, str(error), fix)
        return
    for email, refusal in refusals.items():
        yield _describe_refusal(email, refusal, is_real_recipient=bool(known))
    if not refusals:
        whom = pluralize(len(emails), "recipient") if known else "that address itself"
        rest = f" of {len(known):,}" if len(known) > len(emails) else ""
        text = f"{settings.host} accepts email from {settings.sender} to {whom}{rest}."
        yield CheckResult("Mail", CheckLevel.OK, text)


def _recipients() -> list[str]:
    """Return the emails to test: one per domain first, as relaying is by domain; admins first."""
    members = sorted(active_members(), key=lambda member: not member.has_role(Role.ADMIN))
    emails = [each.email for each in members] + [each.email for each in active_subscriptions()]
    by_domain: dict[str, str] = {}
    for email in emails:
        by_domain.setdefault(email.rpartition("@")[2], email)
    return list(dict.fromkeys([*by_domain.values(), *emails]))


def _describe_refusal(email: str, refusal: Exception, *, is_real_recipient: bool) -> CheckResult:
    text = f"Email to {email} is not accepted. {str(refusal).rstrip('.')}."
    if not is_real_recipient:  # The sender may have no mailbox.
        return CheckResult("Mail", CheckLevel.WARNING, text, "Import the roster, and check again.")
    if not isinstance(refusal, RefusedError):
        fix = "This may be temporary; check again in a few minutes."
        return CheckResult("Mail", CheckLevel.WARNING, text, fix)
    fix = "Correct the email, or set mail.username and mail.password if it will not relay."
    return CheckResult("Mail", CheckLevel.FAILED, text, fix)


def check_chat(*, with_outbox: bool) -> Iterator[CheckResult]:
    settings = current_settings(ChatSettings)
    if not settings.is_on:
        return
    try:
        probe_server(settings)
    except ChannelDownError as error:
        yield CheckResult("Chat", CheckLevel.FAILED, str(error), "Correct chat.webhook_url.")
        return
    if with_outbox and (problem := last_post_error()):
        fix = "Unless you have done so since, make a new webhook and set chat.webhook_url."
        yield CheckResult("Chat", CheckLevel.WARNING, f"The last post failed. {problem}", fix)
    else:
        text = "Its server responds. Only a post tests the webhook itself."
        yield CheckResult("Chat", CheckLevel.OK, text)
