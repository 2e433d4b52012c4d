"""A link by mail, for whoever has forgotten their password or never had one."""

from datetime import timedelta

from flask import render_template

from triage.accounts.members import member_by_email
from triage.accounts.models import Member
from triage.accounts.sign_in import RESET_LIFETIME, count_reset_request, create_reset_link
from triage.config import current_settings
from triage.db import transaction
from triage.errors import InputError
from triage.notify.letters import CHANNEL, Letter, queue_mail
from triage.outbox import store
from triage.text import mail_address

RESET_MINUTES = RESET_LIFETIME // timedelta(minutes=1)


def request_reset(email: str) -> None:
    """Ends alike for members and strangers, and no slower, as the mail leaves by the outbox."""
    try:
        address = mail_address(email)
    except ValueError:
        raise InputError("Enter a mail address, such as pat@example.org.", field="email") from None
    with transaction():
        count_reset_request(address)
        member = member_by_email(address)
        # While the mail server is down, asking again does not pile up mail.
        waiting = {message.intent["kind"] for message in store.open_messages(CHANNEL, address)}
        if member and member.active and "password_reset" not in waiting:
            queue_mail("password_reset", member)


def reset_for(member: Member) -> Letter | None:
    if current_settings().oidc.is_on:  # It was queued before that.
        return None
    link = create_reset_link(member)
    body = render_template(
        "mail/password_reset.txt", member=member, link=link, minutes=RESET_MINUTES
    )
    return Letter("Choose a new password for Perf Triage", body)
