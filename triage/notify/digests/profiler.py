"""A profiler's part: their queue, and what became of their analyses."""

from datetime import date
from functools import partial

from triage import clock
from triage.accounts.models import Member
from triage.cases import queries
from triage.cases.kinds import EventKind, Verdict
from triage.cases.models import Analysis, Case, Decision
from triage.cases.waits import awaits_answer
from triage.db import db
from triage.notify.digests.content import Badge, Item, Part, Section
from triage.notify.digests.listing import Lister, headline, priority_badge, reason
from triage.notify.digests.schedule import WEEK


def profiler_part(member: Member, lister: Lister) -> Part:
    news, queue = lister.news, queries.queue_of(member)
    decisions = news.select_decisions().where(
        Decision.analysis.has(Analysis.author_id == member.id)
    )
    # A bug that was sent back to them is told of once, in their queue.
    is_returned = (Decision.verdict == Verdict.SENT_BACK) & Decision.bug_id.in_(
        [case.bug_id for case in queue]
    )
    is_theirs = Case.analysis.has(Analysis.author_id == member.id)
    decided = lister.query(
        "Decided on your analyses", decisions.where(~is_returned), lister.decision
    )
    fixed = lister.query(
        "Fixed after your analysis", news.select_fixed().where(is_theirs), lister.fixed
    )
    stalled = lister.query(
        "Stalled after your analysis",
        news.select_stalled().where(is_theirs),
        partial(_stalled, lister),
    )
    overdue = sum(_due_on(case) < clock.today() for case in queue)
    previews = sum(case.is_preview for case in queue)
    headlines = [
        headline(previews, "bug", "that you would get"),
        headline(
            len(queue) - previews,
            "bug",
            f"to analyze ({overdue} overdue)" if overdue else "to analyze",
        ),
        headline(decided.total, "analysis", "decided", "analyses"),
        headline(fixed.total, "bug", "fixed"),
        headline(stalled.total, "bug", "stalled"),
    ]
    return Part("Profiling", [*_queue_sections(queue, lister), decided, fixed, stalled], headlines)


def _queue_sections(queue: list[Case], lister: Lister) -> list[Section]:
    """Each bug is in the first of them that fits."""
    returns = _returns(queue, lister)

    def describe(case: Case) -> Item:
        notes = (f"{case.location}.", returns.get(case.bug_id, ""))
        return lister.case(case, *notes, badges=_badges(case, lister))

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
        lister.section("Came back to you", back, describe, "/"),
        lister.section("Overdue or due within a week", soon, describe, "/"),
        lister.section(rest, later, describe, "/"),
    ]


def _returns(queue: list[Case], lister: Lister) -> dict[int, str]:
    """Why each bug that is back since the last digest is back."""
    news, bug_ids = lister.news, [case.bug_id for case in queue]
    returns: dict[int, str] = {}
    for kind, sentence in (
        (EventKind.RESUMED, "Your question ended without an answer."),
        (EventKind.ANSWERED, "Your question was answered."),
    ):
        returns |= dict.fromkeys(db.session.scalars(news.bugs_with(kind)), sentence)
    sent_back = news.select_decisions().where(
        Decision.verdict == Verdict.SENT_BACK, Decision.bug_id.in_(bug_ids)
    )
    for decision in reversed(db.session.scalars(sent_back).all()):
        sentence = f"Sent back by {decision.member.name}. {reason(decision.reason)}"
        returns[decision.bug_id] = sentence.strip()
    return returns


def _due_on(case: Case) -> date:
    """Never, if its clock is not running."""
    return date.max if case.due_on is None or awaits_answer(case) else case.due_on


def _badges(case: Case, lister: Lister) -> list[Badge]:
    badges = [Badge("Urgent", "danger")] if case.is_urgent else []
    if case.is_preview:
        return [*badges, Badge("Preview")]
    if awaits_answer(case):
        return [*badges, Badge("Waits for an answer")]
    if case.due_on is None:
        return badges
    if case.due_on < clock.today():
        return [*badges, Badge(f"Was due {lister.day(case.due_on)}", "danger")]
    is_soon = case.due_on <= clock.today() + WEEK
    return [*badges, Badge(f"Due {lister.day(case.due_on)}", "warning" if is_soon else "plain")]


def _stalled(lister: Lister, case: Case) -> Item:
    quiet = lister.age(max(case.state_since, case.progressed_at or case.state_since))
    note = f"{case.location}. Nobody has worked on it for {quiet}."
    return lister.case(case, note, badges=priority_badge(case))
