"""Invitation emails, which carry a sign-in link."""

from collections.abc import Iterable

from flask import render_template

from triage.core.db import transaction
from triage.core.mail.letters import Letter
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.people.accounts.emails import queue_mail
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings
from triage.people.accounts.sign_in import INVITATION_LIFETIME, create_invitation, require_passwords


def queue_invitations(members: Iterable[Member]) -> set[str]:
    """Queue an invitation for each member, and return the emails' unique keys."""
    require_passwords()
    with transaction():
        return {queue_mail("invitation", member).unique_key for member in members}


def invite(member: Member) -> None:
    if not member.active:
        raise InputError(f"{member.name} has left the pool; reactivate them first.")
    queue_invitations([member])


def invitation_for(member: Member) -> Letter | None:
    if current_settings(OidcSettings).is_on:  # It was queued before single sign-on was enabled.
        return None
    link = create_invitation(member, by_mail=True)
    body = render_template(
        "people/accounts/emails/invitation.txt",
        member=member,
        link=link,
        days=INVITATION_LIFETIME.days,
    )
    return Letter("Your sign-in link for Perf Triage", body)
