"""The email that tells a mentor, or the pool, that a profiler is stuck."""

from collections.abc import Sequence
from typing import NamedTuple

from flask import render_template

from triage.cases.models import Case, Event
from triage.core.db import db
from triage.core.mail.emails import EmailContent
from triage.lib.text import shorten
from triage.people.accounts.models import Member
from triage.trackers.bugzilla.models import MirroredBug


class HelpRequest(NamedTuple):
    case: Case
    bug: MirroredBug
    profiler: Member


def open_help_request(event: Event) -> HelpRequest | None:
    """Return the request, or None if the profiler has since finished or lost the bug."""
    case, profiler = db.session.get_one(Case, event.bug_id), event.actor
    if case.bug is None or profiler is None or case.profiler != profiler or case.analysis:
        return None
    return HelpRequest(case, case.bug, profiler)


def render_help_request_email(member: Member, event_ids: Sequence[int]) -> EmailContent | None:
    (event_id,) = event_ids
    event = db.session.get_one(Event, event_id)
    if (call := open_help_request(event)) is None:
        return None
    case, bug, profiler = call
    body = render_template(
        "notifications/stuck.txt", member=member, profiler=profiler, case=case, note=event.note
    )
    subject = f"{profiler.name} is stuck on bug {case.bug_id}: {shorten(bug.summary)}"
    return EmailContent(subject, body)
