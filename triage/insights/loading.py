"""Loads the audit trails of many bugs, and counts the arrivals in a range of events."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from triage.cases.analysis.models import Analysis, TimeSpent
from triage.cases.enums import AssignmentBasis, EventKind, State
from triage.cases.models import Assignment, Decision, Event
from triage.core.db import db
from triage.core.outbox.models import Message, MessageState
from triage.insights.facts import ApprovedBugStatus, BacklogStage
from triage.insights.replay import arrivals_of
from triage.insights.trail import (
    LoggedTime,
    StepKind,
    Trail,
    TrailAnalysis,
    TrailAssignment,
    TrailStep,
)
from triage.trackers.bugzilla.client import batched
from triage.trackers.bugzilla.models import MirroredBug

_STEP_KINDS = {
    EventKind.INHERITED: StepKind.INHERITED,
    EventKind.ASSIGNED: StepKind.ASSIGNED,
    EventKind.PARKED: StepKind.PARKED,
    EventKind.UNPARKED: StepKind.UNPARKED,
    EventKind.ANALYZED: StepKind.ANALYZED,
    EventKind.APPROVED: StepKind.APPROVED,
    EventKind.CONFIRMED: StepKind.CONFIRMED,
    EventKind.SENT_BACK: StepKind.SENT_BACK,
    EventKind.UNDONE: StepKind.UNDONE,
    EventKind.WRITE_DISCARDED: StepKind.DISCARDED,
    EventKind.CLOSED: StepKind.CLOSED,
}
STAGE_BY_STATE = {
    State.WAITING: BacklogStage.WAITING,
    State.ASSIGNED: BacklogStage.ASSIGNED,
    State.ASKING: BacklogStage.ASKING,
    State.ANALYZED: BacklogStage.ANALYZED,
}

_BATCH_SIZE = 250


def load_trails(fates: Mapping[int, ApprovedBugStatus]) -> dict[int, Trail]:
    trails = {bug_id: Trail(fate) for bug_id, fate in fates.items()}
    bug_ids = list(trails)
    for bug_id, step in _steps(bug_ids):
        trails[bug_id].steps.append(step)
    turns = sa.select(
        Assignment.bug_id,
        Assignment.member_id,
        Assignment.started_at,
        Assignment.ended_at,
        Assignment.basis == AssignmentBasis.RETURN,
    ).where(Assignment.bug_id.in_(bug_ids), ~Assignment.is_preview)
    for turn in db.session.execute(turns.order_by(Assignment.id)):
        trails[turn.bug_id].turns.append(TrailAssignment._make(turn[1:]))
    efforts = sa.select(
        TimeSpent.bug_id, TimeSpent.member_id, TimeSpent.logged_at, TimeSpent.minutes
    ).where(TimeSpent.bug_id.in_(bug_ids))
    for effort in db.session.execute(efforts):
        trails[effort.bug_id].efforts.append(LoggedTime._make(effort[1:]))
    return trails


def _steps(bug_ids: list[int]) -> Iterator[tuple[int, TrailStep]]:
    is_discarded = (Event.kind == EventKind.ANALYZED) & (Message.state == MessageState.DISCARDED)
    undone_at = sa.func.coalesce(Decision.undone_at, Event.undone_at)
    query = (
        sa.select(
            *(Event.bug_id, Event.round, Event.kind, Event.state),
            *(Event.occurred_at, Event.learnt_at, Decision.priority),
            (undone_at.is_not(None) | is_discarded).label("is_void"),
            *(Analysis.id, Analysis.author_id, Analysis.priority),
            Event.id.label("event_id"),
        )
        .outerjoin(Decision, Decision.id == Event.decision_id)
        .outerjoin(
            Analysis, Analysis.id == sa.func.coalesce(Event.analysis_id, Decision.analysis_id)
        )
        .outerjoin(Message, Message.id == Analysis.message_id)
        .where(Event.bug_id.in_(bug_ids))
        .order_by(Event.bug_id, Event.id)
    )
    for row in db.session.execute(query):
        bug_id, number, kind, state, occurred_at, learnt_at, priority, is_void, *rest = row
        analysis, event_id = rest[:-1], row.event_id
        deed, place = _STEP_KINDS.get(kind, StepKind.OTHER), STAGE_BY_STATE.get(state)
        finding = TrailAnalysis._make(analysis) if analysis[0] else None
        step = TrailStep(
            number, deed, place, occurred_at, learnt_at, finding, priority, bool(is_void), event_id
        )
        yield bug_id, step


def count_arrivals(after_event: int, through_event: int) -> int:
    """Return the number of arrivals, leaving out restricted bugs."""
    candidates = sa.select(Event.bug_id).where(
        Event.id > after_event,
        Event.id <= through_event,
        Event.state.in_(STAGE_BY_STATE),
        Event.kind != EventKind.INHERITED,
        sa.exists().where(MirroredBug.id == Event.bug_id),
    )
    # Not DISTINCT, for which a database may scan all events by bug.
    bug_ids = sorted(set(db.session.scalars(candidates)))
    return sum(
        after_event < event_id <= through_event
        for batch in batched(bug_ids, _BATCH_SIZE)
        for trail in load_trails(dict.fromkeys(batch, ApprovedBugStatus.OPEN)).values()
        for event_id in arrivals_of(trail)
    )
