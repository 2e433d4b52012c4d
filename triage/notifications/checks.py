"""Checks that the mail server accepts the sender and the recipients, without sending email."""

from collections.abc import Iterator
from email.utils import parseaddr

from triage.core.checks import CheckLevel, CheckResult
from triage.core.mail.settings import MailSettings
from triage.core.mail.transport import try_recipients
from triage.core.outbox.loop import ChannelDownError, RefusedError
from triage.core.settings import current_settings
from triage.lib.text import pluralize
from triage.notifications.digests.subscriptions import active_subscriptions
from triage.people.accounts.members import active_members
from triage.people.accounts.models import Role

MOST_RECIPIENTS = 25


def check_mail(*, with_members: bool) -> Iterator[CheckResult]:
    settings = current_settings(MailSettings)
    if not settings.host:
        text = f"Mail only goes to the folder {settings.folder}."
        yield CheckResult(
            "Mail", CheckLevel.WARNING, text, "Set mail.host and mail.sender to send it."
        )
        return
    known = _recipients() if with_members else []
    emails = known[:MOST_RECIPIENTS] or [parseaddr(settings.sender)[1]]
    try:
        refusals = try_recipients(emails, settings)
    except ChannelDownError as error:
        fix = "Correct mail.host, port, security, sender, username or password."
        yield CheckResult("Mail", CheckLevel.FAILED, str(error), fix)
        return
    for email, refusal in refusals.items():
        yield _describe_refusal(email, refusal, is_real_recipient=bool(known))
    if not refusals:
        whom = pluralize(len(emails), "recipient") if known else "that address itself"
        rest = f" of {len(known):,}" if len(known) > len(emails) else ""
        text = f"{settings.host} takes mail from {settings.sender} to {whom}{rest}."
        yield CheckResult("Mail", CheckLevel.OK, text)


def _recipients() -> list[str]:
    """Return the emails to test: one per domain first, as relaying is by domain; admins first."""
    members = sorted(active_members(), key=lambda member: not member.has_role(Role.ADMIN))
    emails = [each.email for each in members] + [each.address for each in active_subscriptions()]
    by_domain: dict[str, str] = {}
    for email in emails:
        by_domain.setdefault(email.rpartition("@")[2], email)
    return list(dict.fromkeys([*by_domain.values(), *emails]))


def _describe_refusal(email: str, refusal: Exception, *, is_real_recipient: bool) -> CheckResult:
    text = f"Mail to {email} is not accepted. {str(refusal).rstrip('.')}."
    if not is_real_recipient:  # The sender may have no mailbox.
        return CheckResult("Mail", CheckLevel.WARNING, text, "Import the roster, and check again.")
    if not isinstance(refusal, RefusedError):
        return CheckResult(
            "Mail", CheckLevel.WARNING, text, "That may pass; check again in a few minutes."
        )
    fix = "Correct the email, or set mail.username and mail.password if it will not relay."
    return CheckResult("Mail", CheckLevel.FAILED, text, fix)
