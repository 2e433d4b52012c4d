"""Emails that carry a sign-in link: invitations and password resets."""

from collections.abc import Iterable
from datetime import timedelta

from flask import render_template

from triage.core.db import transaction
from triage.core.mail.emails import EmailContent
from triage.core.outbox import store
from triage.core.outbox.models import EMAIL_CHANNEL
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import normalize_email
from triage.people.accounts.auth.passwords import (
    ATTEMPTS_LOCK,
    INVITATION_LIFETIME,
    RESET_LIFETIME,
    count_reset_request,
    create_invitation,
    create_reset_link,
    require_passwords,
)
from triage.people.accounts.emails import queue_email
from triage.people.accounts.members import member_by_email
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings

RESET_MINUTES = RESET_LIFETIME // timedelta(minutes=1)


def queue_invitations(members: Iterable[Member]) -> set[str]:
    """Queue an invitation for each member, and return the emails' unique keys."""
    require_passwords()
    with transaction():
        return {queue_email("invitation", member).unique_key for member in members}


def invite(member: Member) -> None:
    if not member.active:
        raise InputError(f"{member.name} has left the pool; reactivate them first.")
    queue_invitations([member])


def render_invitation_email(member: Member) -> EmailContent | None:
    if current_settings(OidcSettings).is_on:  # It was queued before single sign-on was enabled.
        return None
    link = create_invitation(member, by_email=True)
    body = render_template(
        "people/accounts/emails/invitation.txt",
        member=member,
        link=link,
        days=INVITATION_LIFETIME.days,
    )
    return EmailContent("Your sign-in link for Perf Triage", body)


def request_reset(email: str) -> None:
    """Queue a reset email. The result and timing do not reveal whether the email is a member's."""
    try:
        email = normalize_email(email)
    except ValueError:
        raise InputError("Enter an email, such as pat@example.org.", field="email") from None
    with transaction(ATTEMPTS_LOCK):
        count_reset_request(email)
        member = member_by_email(email)
        # While the mail server is down, repeated requests do not pile up emails.
        waiting = {message.intent["kind"] for message in store.open_messages(EMAIL_CHANNEL, email)}
        if member and member.active and "password_reset" not in waiting:
            queue_email("password_reset", member)


def render_reset_email(member: Member) -> EmailContent | None:
    if current_settings(OidcSettings).is_on:  # It was queued before single sign-on was enabled.
        return None
    link = create_reset_link(member)
    body = render_template(
        "people/accounts/emails/password_reset.txt", member=member, link=link, minutes=RESET_MINUTES
    )
    return EmailContent("Choose a new password for Perf Triage", body)
