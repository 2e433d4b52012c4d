"""Password reset emails, for members who forgot their password or never had one."""

from datetime import timedelta

from flask import render_template

from triage.core.db import transaction
from triage.core.mail.letters import CHANNEL, Letter
from triage.core.outbox import store
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import mail_address
from triage.people.accounts.emails import queue_mail
from triage.people.accounts.members import member_by_email
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings
from triage.people.accounts.sign_in import RESET_LIFETIME, count_reset_request, create_reset_link

RESET_MINUTES = RESET_LIFETIME // timedelta(minutes=1)


def request_reset(email: str) -> None:
    """Queue a reset email. The result and timing do not reveal whether the email is a member's."""
    try:
        address = mail_address(email)
    except ValueError:
        raise InputError("Enter an email, such as pat@example.org.", field="email") from None
    with transaction():
        count_reset_request(address)
        member = member_by_email(address)
        # While the mail server is down, repeated requests do not pile up emails.
        waiting = {message.intent["kind"] for message in store.open_messages(CHANNEL, address)}
        if member and member.active and "password_reset" not in waiting:
            queue_mail("password_reset", member)


def reset_for(member: Member) -> Letter | None:
    if current_settings(OidcSettings).is_on:  # It was queued before single sign-on was enabled.
        return None
    link = create_reset_link(member)
    body = render_template(
        "people/accounts/emails/password_reset.txt", member=member, link=link, minutes=RESET_MINUTES
    )
    return Letter("Choose a new password for Perf Triage", body)
