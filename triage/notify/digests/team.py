"""The whole team's week: a coordinator's part, and the summary for other addresses."""

from collections import Counter
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from triage.cases import queries
from triage.cases.kinds import WITH_PROFILER, EventKind, State
from triage.cases.models import Case, Decision, Event, Question
from triage.cases.overdue import unanswered_questions
from triage.cases.writes import bug_id_of, intent_of, open_writes
from triage.db import db
from triage.insights.arrivals import count_arrivals
from triage.notify.digests.content import Badge, Item, Part, Section
from triage.notify.digests.listing import Lister, count_of, headline, reason, restricted
from triage.notify.digests.news import News, select_decisions
from triage.operations.problems import Problem, problems_of_work
from triage.outbox.models import Message, MessageState
from triage.pool.outlook import Cause, Risk, risks
from triage.reports.history.branches import WrongBranch, wrong_branches
from triage.reports.history.models import System
from triage.reports.history.projects import all_projects
from triage.reports.history.systems import silent_systems
from triage.sync.models import sync_status
from triage.text import counted

OLD_AFTER = timedelta(days=14)

_STEPS = {
    EventKind.ANALYZED: "analyzed",
    EventKind.SENT_BACK: "sent back",
    EventKind.APPROVED: "approved",
}
_STANDING = {
    State.WAITING: "Waits for a profiler",
    State.ASSIGNED: "Being analyzed",
    State.ASKING: "Waits for an answer",
    State.ANALYZED: "Awaits a decision",
}


def coordinator_part(lister: Lister) -> Part:
    problems = lister.section("Problems", problems_of_work(), partial(_problem, lister), "/status")
    stuck = [write for write in open_writes() if write.is_stuck]
    writes = lister.section("Writes that need you", stuck, partial(_write, lister), "/writes")
    unanswered = lister.section(
        "Unanswered questions", unanswered_questions(), partial(_unanswered, lister), "/backlog"
    )
    silent = lister.section(
        "Silent systems", silent_systems(), partial(_silent, lister), "/projects"
    )
    ignored = lister.section(
        "Uploads that form no history", wrong_branches(all_projects()), _ignored, "/projects"
    )
    flow, gaps, oldest = _flow(lister), _gaps(lister), _oldest(lister)
    headlines = [
        (problems.total, counted(problems.total, "problem")),
        headline(writes.total, "write", "stuck"),
        headline(gaps.total, "gap", "in cover"),
        headline(unanswered.total, "question", "unanswered"),
        headline(silent.total, "system", "silent"),
        headline(ignored.total, "system", "on the wrong branch"),
        *_flow_headlines(flow, oldest),
    ]
    sections = [problems, writes, flow, gaps, unanswered, silent, ignored, oldest]
    return Part("Coordination", sections, headlines)


def summary_part(lister: Lister) -> Part:
    news, flow, oldest = lister.news, _flow(lister), _oldest(lister)
    done = _done(news).with_only_columns(Event.decision_id).where(Event.kind == EventKind.APPROVED)
    approved = lister.query("Approved", select_decisions(done), lister.decision)
    fixed = lister.query("Fixed", news.select_fixed(), lister.fixed)
    return Part("The team", [flow, approved, fixed, oldest], _flow_headlines(flow, oldest))


def _done(news: News) -> sa.Select[Event]:
    """A step is done once Bugzilla shows it, so one whose write is late counts in a later week."""
    was_seen = Event.message_id.is_(None) & news.has_event()
    if began := sync_status().first_pull_began:  # What we inherited is not the week's work.
        was_seen &= Event.occurred_at >= began
    written = sa.select(Message.id).where(
        Message.state == MessageState.SENT,
        Message.finished_at > news.start.time,
        Message.finished_at <= news.end.time,
    )
    visible = sa.select(Case).where(Case.bug_id == Event.bug_id, Case.bug.has()).exists()
    is_undone = Event.undone_at.is_not(None) | Event.decision.has(Decision.undone_at.is_not(None))
    # As an OR, PostgreSQL would read every event.
    ways = (was_seen, Event.message_id.in_(written))
    done = sa.union_all(*(sa.select(Event.id).where(way).correlate(None) for way in ways))
    return sa.select(Event).where(Event.id.in_(done), visible, ~is_undone)


def _flow(lister: Lister) -> Section:
    steps = _done(lister.news).with_only_columns(Event.kind, sa.func.count())
    rows = db.session.execute(steps.where(Event.kind.in_(_STEPS)).group_by(Event.kind))
    done, now = Counter(dict(rows.all())), queries.state_counts(*_STANDING)
    figures = [(count_arrivals(lister.news.start.event_id, lister.news.end.event_id), "arrived")]
    figures += [(done[kind], label) for kind, label in _STEPS.items()]
    previews = queries.count_previews()  # They still wait, as in the insights.
    now.update({State.WAITING: previews, State.ASSIGNED: -previews})
    figures.append((count_of(lister.news.select_fixed()), "fixed"))
    remark = (
        f"Now {now[State.WAITING]:,} waiting, {sum(now[state] for state in WITH_PROFILER):,} "
        f"with profilers and {now[State.ANALYZED]:,} awaiting a decision."
    )
    title = f"Since {lister.day(lister.news.start.time)}"
    return Section(title, figures=figures, remark=remark)


def _flow_headlines(flow: Section, oldest: Section) -> list[tuple[int, str]]:
    moved = [headline(count, "bug", label) for count, label in flow.figures]
    return [*moved, (oldest.total, counted(oldest.total, "old bug"))]


def _oldest(lister: Lister) -> Section:
    def describe(case: Case) -> Item:
        state = State.WAITING if case.is_preview else case.state
        is_held = lister.is_for_member and state in WITH_PROFILER
        holder = f" ({case.profiler.name})" if is_held and case.profiler else ""
        note = f"{case.location}. {_STANDING[state]}{holder}."
        return lister.case(case, note, badges=[Badge(lister.age(case.tagged_at))])

    old = queries.select_cases(list(_STANDING)).where(
        Case.tagged_at < lister.news.end.time - OLD_AFTER, ~Case.is_parked
    )
    by_age = old.order_by(None).order_by(Case.tagged_at, Case.bug_id)
    return lister.query("Oldest bugs", by_age, describe, "/bugs?sort=oldest")


def _problem(lister: Lister, problem: Problem) -> Item:
    link = lister.link(problem.page)
    return Item(problem.text, link=link, notes=[problem.advice], warning=problem.cause)


def _gaps(lister: Lister) -> Section:
    def describe(risk: Risk) -> Item:
        return Item(risk.words(), link=lister.link(risk.page))

    gaps = [risk for risk in risks() if risk.cause is not Cause.ITERATION]
    return lister.section("Gaps in cover", gaps, describe, "/pool")


def _unanswered(lister: Lister, asked: tuple[Case, Question]) -> Item:
    case, question = asked
    return lister.case(case, f"Asked of {question.asked_login} on {lister.day(question.asked_at)}.")


def _write(lister: Lister, write: Message) -> Item:
    case = queries.find_case(bug_id := bug_id_of(write))
    if case is None or case.bug is None:
        return restricted(bug_id)
    title, link = f"{intent_of(write).title}, {write.state}", lister.link("/writes")
    return Item(title, bug_id, link, notes=[reason(case.bug.summary)], warning=reason(write.reason))


def _ignored(wrong: WrongBranch) -> Item:
    project = wrong.system.project
    return Item(f"{wrong.system.name} of {project.name}", link=project.page(), notes=[wrong.text])


def _silent(lister: Lister, system: System) -> Item:
    since = (
        [f"Its last report came on {lister.day(system.reported_at)}."] if system.reported_at else []
    )
    return Item(f"{system.name} of {system.project.name}", link=system.project.page(), notes=since)
