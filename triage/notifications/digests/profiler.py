"""The profiler's part of a digest: their queue, and the outcomes of their analyses."""

from datetime import date

from triage.cases import queries
from triage.cases.analysis.models import Analysis
from triage.cases.analysis.tracker_questions import awaits_answer
from triage.cases.enums import EventKind, Verdict
from triage.cases.models import Case, Decision
from triage.core import clock
from triage.core.db import db
from triage.notifications.digests.content import Badge, DigestItem, DigestPart, DigestSection
from triage.notifications.digests.schedule import WEEK
from triage.notifications.digests.section_builder import (
    SectionBuilder,
    headline,
    priority_badge,
    shorten_reason,
)
from triage.people.accounts.models import Member


def profiler_part(member: Member, builder: SectionBuilder) -> DigestPart:
    period, queue = builder.period, queries.queue_of(member)
    is_author = Analysis.author_id == member.id
    decisions = period.select_decisions().where(Decision.analysis.has(is_author))
    # A bug that was sent back to them is listed only once, in their queue.
    is_queued = Decision.bug_id.in_([case.bug_id for case in queue])
    decisions = decisions.where(~((Decision.verdict == Verdict.SENT_BACK) & is_queued))
    by_member = Case.analysis.has(is_author)
    fixes = period.select_fixed().where(by_member)
    stalls = period.select_stalled().where(by_member)
    decided = builder.query("Decided on your analyses", decisions, SectionBuilder.decision)
    fixed = builder.query("Fixed after your analysis", fixes, SectionBuilder.fixed)
    stalled = builder.query("Stalled after your analysis", stalls, _stalled_item)
    overdue = sum(_due_on(case) < clock.today() for case in queue)
    previews = sum(case.is_preview for case in queue)
    to_analyze = f"to analyze ({overdue} overdue)" if overdue else "to analyze"
    headlines = [
        headline(previews, "bug", "that you would get"),
        headline(len(queue) - previews, "bug", to_analyze),
        headline(decided.total, "analysis", "decided", "analyses"),
        headline(fixed.total, "bug", "fixed"),
        headline(stalled.total, "bug", "stalled"),
    ]
    sections = [*_queue_sections(queue, builder), decided, fixed, stalled]
    return DigestPart("Profiling", sections, headlines)


def _queue_sections(queue: list[Case], builder: SectionBuilder) -> list[DigestSection]:
    """Split the queue into sections. Each bug goes into the first one that fits."""
    returns = _return_reasons(queue, builder)

    def describe(builder: SectionBuilder, case: Case) -> DigestItem:
        notes = (f"{case.location}.", returns.get(case.bug_id, ""))
        return builder.case(case, *notes, badges=_badges(case, builder))

    back, soon, later, next_week = [], [], [], clock.today() + WEEK
    for case in queue:
        if case.bug_id in returns:
            back.append(case)
        elif _due_on(case) <= next_week:
            soon.append(case)
        else:
            later.append(case)
    soon.sort(key=_due_on)
    rest = "The rest of your queue" if back or soon else "Your queue"
    return [
        builder.section("Came back to you", back, describe, "/"),
        builder.section("Overdue or due within a week", soon, describe, "/"),
        builder.section(rest, later, describe, "/"),
    ]


def _return_reasons(queue: list[Case], builder: SectionBuilder) -> dict[int, str]:
    """Return the reason for each bug that came back since the last digest."""
    period, bug_ids = builder.period, [case.bug_id for case in queue]
    returns: dict[int, str] = {}
    for kind, sentence in (
        (EventKind.RESUMED, "Your question ended without an answer."),
        (EventKind.ANSWERED, "Your question was answered."),
    ):
        returns |= dict.fromkeys(db.session.scalars(period.bugs_with(kind)), sentence)
    sent_back = period.select_decisions().where(
        Decision.verdict == Verdict.SENT_BACK, Decision.bug_id.in_(bug_ids)
    )
    for decision in reversed(db.session.scalars(sent_back).all()):
        sentence = f"Sent back by {decision.member.name}. {shorten_reason(decision.reason)}"
        returns[decision.bug_id] = sentence.strip()
    return returns


def _due_on(case: Case) -> date:
    """Return the due date, or `date.max` if the clock is stopped."""
    return date.max if case.due_on is None or awaits_answer(case) else case.due_on


def _badges(case: Case, builder: SectionBuilder) -> list[Badge]:
    badges = [Badge("Urgent", "danger")] if case.is_urgent else []
    if case.is_preview:
        return [*badges, Badge("Preview")]
    if awaits_answer(case):
        return [*badges, Badge("Waits for an answer")]
    if case.due_on is None:
        return badges
    if case.due_on < clock.today():
        return [*badges, Badge(f"Was due {builder.day(case.due_on)}", "danger")]
    is_soon = case.due_on <= clock.today() + WEEK
    return [*badges, Badge(f"Due {builder.day(case.due_on)}", "warning" if is_soon else "plain")]


def _stalled_item(builder: SectionBuilder, case: Case) -> DigestItem:
    quiet = builder.age(max(case.state_since, case.progressed_at or case.state_since))
    note = f"{case.location}. Nobody has worked on it for {quiet}."
    return builder.case(case, note, badges=priority_badge(case))
