"""Loads the audit trails of many bugs in three queries."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from triage.cases.analysis.models import TimeSpent
from triage.cases.kinds import Basis, EventKind, State
from triage.cases.models import Analysis, Assignment, Decision, Event
from triage.core.db import db
from triage.core.outbox.models import Message, MessageState
from triage.insights.facts import Fate, Place
from triage.insights.trail import Deed, Effort, Finding, Step, Trail, Turn

_STEP_KINDS = {
    EventKind.INHERITED: Deed.INHERITED,
    EventKind.ASSIGNED: Deed.ASSIGNED,
    EventKind.PARKED: Deed.PARKED,
    EventKind.UNPARKED: Deed.UNPARKED,
    EventKind.ANALYZED: Deed.ANALYZED,
    EventKind.APPROVED: Deed.APPROVED,
    EventKind.CONFIRMED: Deed.CONFIRMED,
    EventKind.SENT_BACK: Deed.SENT_BACK,
    EventKind.UNDONE: Deed.UNDONE,
    EventKind.WRITE_DISCARDED: Deed.DISCARDED,
    EventKind.CLOSED: Deed.CLOSED,
}
PLACES = {
    State.WAITING: Place.WAITING,
    State.ASSIGNED: Place.ASSIGNED,
    State.ASKING: Place.ASKING,
    State.ANALYZED: Place.ANALYZED,
}


def load_trails(fates: Mapping[int, Fate]) -> dict[int, Trail]:
    trails = {bug_id: Trail(fate) for bug_id, fate in fates.items()}
    bug_ids = list(trails)
    for bug_id, step in _steps(bug_ids):
        trails[bug_id].steps.append(step)
    turns = sa.select(
        Assignment.bug_id,
        Assignment.member_id,
        Assignment.started_at,
        Assignment.ended_at,
        Assignment.basis == Basis.RETURN,
    ).where(Assignment.bug_id.in_(bug_ids), ~Assignment.is_preview)
    for turn in db.session.execute(turns.order_by(Assignment.id)):
        trails[turn.bug_id].turns.append(Turn._make(turn[1:]))
    efforts = sa.select(
        TimeSpent.bug_id, TimeSpent.member_id, TimeSpent.logged_at, TimeSpent.minutes
    ).where(TimeSpent.bug_id.in_(bug_ids))
    for effort in db.session.execute(efforts):
        trails[effort.bug_id].efforts.append(Effort._make(effort[1:]))
    return trails


def _steps(bug_ids: list[int]) -> Iterator[tuple[int, Step]]:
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
        deed, place = _STEP_KINDS.get(kind, Deed.OTHER), PLACES.get(state)
        finding = Finding._make(analysis) if analysis[0] else None
        step = Step(
            number, deed, place, occurred_at, learnt_at, finding, priority, bool(is_void), event_id
        )
        yield bug_id, step
