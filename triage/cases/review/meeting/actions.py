"""Starts and ends a triage meeting, and defers the items on its agenda."""

from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from triage.cases.audit import Actor, record_event
from triage.cases.enums import EventKind, Source, State
from triage.cases.follow_up.overdue import unanswered_questions
from triage.cases.guards import require_case_in
from triage.cases.listing import select_detailed
from triage.cases.models import Case, Decision
from triage.cases.queries import require_case, select_agenda, select_returned
from triage.cases.review.meeting.minutes_snapshot import select_meeting_decisions, store_minutes
from triage.cases.review.meeting.models import AgendaItem, Meeting
from triage.cases.undo_points import allow_undo
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.queries import CappedCount, count_up_to
from triage.lib.errors import InputError
from triage.people.accounts.members import require_role
from triage.people.accounts.models import Member, Role

# More than any meeting can cover. The remaining bugs wait for the next one.
MAX_ITEMS = 200


@dataclass(frozen=True)
class AgendaEntry:
    """An agenda item with its case and decision. A restricted bug shows no decision."""

    position: int
    case: Case
    decision: Decision | None
    is_deferred: bool
    is_returned: bool

    @property
    def is_open(self) -> bool:
        """Return whether it needs a decision, as it may again if superseded or reanalyzed."""
        return self.case.awaits_decision and not self.is_deferred


class AgendaOutlineRow(NamedTuple):
    """The few fields of an agenda item that are needed to count items and find the next."""

    position: int
    bug_id: int
    is_open: bool
    # These two describe the case's current state.
    is_analyzed: bool
    is_returned: bool


@dataclass(frozen=True)
class Agenda:
    """A meeting's agenda as a pageable list."""

    meeting: Meeting

    def window(self, start: int, stop: int) -> list[AgendaEntry]:
        return agenda_entries(self.meeting, range(start + 1, stop + 1))

    def count(self, limit: int) -> CappedCount:
        return count_up_to(sa.select(AgendaItem).filter_by(meeting_id=self.meeting.id), limit)


def current_meeting() -> Meeting | None:
    return db.session.scalar(sa.select(Meeting).where(Meeting.ended_at.is_(None)))


def past_meetings(limit: int) -> list[Meeting]:
    query = sa.select(Meeting).where(Meeting.ended_at.is_not(None)).order_by(Meeting.id.desc())
    return list(db.session.scalars(query.limit(limit)))


def start_meeting(member: Member) -> Meeting:
    """Start a meeting and fix its agenda's order. If one is running, append the new bugs."""
    with transaction():
        require_role(member, Role.TRIAGER, "run a meeting")
        meeting = current_meeting() or Meeting(
            chair=member, started_at=clock.now(), decisions_after=_last_decision_id()
        )
        listed = {item.bug_id for item in meeting.items}
        returned = _new_cases(select_returned(), listed, MAX_ITEMS - len(listed))
        analyzed = _new_cases(select_agenda(), listed, MAX_ITEMS - len(listed) - len(returned))
        # Urgent bugs go first, or a long meeting would never reach them.
        for position, case in enumerate(returned + analyzed, start=len(listed) + 1):
            meeting.items.append(
                AgendaItem(position=position, bug_id=case.bug_id, is_returned=case.is_returned)
            )
        if not (meeting.items or unanswered_questions()):
            raise InputError("Nothing awaits a decision, so there is no agenda.")
        db.session.add(meeting)
    return meeting


def defer(
    bug_id: int, member: Member, source: Source, *, deferred: bool = True, seen: int | None = None
) -> None:
    """Defer the item to the next meeting or, with `deferred=False`, resume it."""
    with transaction():
        items = _require_running_meeting(member).items
        item = next((each for each in items if each.bug_id == bug_id), None)
        if item is None:
            raise InputError(f"Bug {bug_id} is not on the agenda.")
        state = State.APPROVED if require_case(bug_id).is_returned else State.ANALYZED
        case, _ = require_case_in(bug_id, (state,), "deferred" if deferred else "taken up", seen)
        if item.is_deferred == deferred:
            return
        case.revision += 1  # Rejects a decision from a page that was loaded before this.
        kind = EventKind.DEFERRED if deferred else EventKind.TAKEN_UP
        event = record_event(case, kind, Actor.of(member, source))
        item.is_deferred, item.deferral = deferred, event if deferred else None
        if deferred:
            allow_undo(case)


def is_deferred(bug_id: int) -> bool:
    """Return whether the bug is deferred in the running meeting."""
    items = sa.select(AgendaItem).filter_by(bug_id=bug_id, is_deferred=True)
    running = items.join(Meeting).where(Meeting.ended_at.is_(None))
    return db.session.scalar(running) is not None


def end_meeting(member: Member) -> Meeting:
    with transaction():
        meeting = _require_running_meeting(member)
        meeting.ended_at, meeting.decisions_through = clock.now(), _last_decision_id()
        store_minutes(meeting)
    return meeting


def agenda_outline(meeting: Meeting) -> list[AgendaOutlineRow]:
    is_analyzed = Case.state == State.ANALYZED
    is_open = (is_analyzed | Case.is_returned) & ~AgendaItem.is_deferred
    query = (
        sa.select(AgendaItem.position, AgendaItem.bug_id, is_open, is_analyzed, Case.is_returned)
        .join(Case)
        .where(AgendaItem.meeting_id == meeting.id)
        .order_by(AgendaItem.position)
    )
    return list(map(AgendaOutlineRow._make, db.session.execute(query).all()))


def agenda_entries(
    meeting: Meeting, positions: range = range(1, MAX_ITEMS + 1)
) -> list[AgendaEntry]:
    listed = sa.select(AgendaItem).where(
        AgendaItem.meeting_id == meeting.id,
        AgendaItem.position >= positions.start,
        AgendaItem.position < positions.stop,
    )
    items = db.session.scalars(listed.order_by(AgendaItem.position)).all()
    bug_ids = [item.bug_id for item in items]
    every_case = select_detailed(Case.bug_id.in_(bug_ids))
    cases = {case.bug_id: case for case in db.session.scalars(every_case)}
    made = select_meeting_decisions(meeting, bug_ids)
    made = made.where(Decision.undone_at.is_(None), Decision.bug.has())
    decisions = {decision.bug_id: decision for decision in db.session.scalars(made)}
    return [
        AgendaEntry(
            i.position, cases[i.bug_id], decisions.get(i.bug_id), i.is_deferred, i.is_returned
        )
        for i in items
    ]


def next_open(outline: list[AgendaOutlineRow], after: int) -> AgendaOutlineRow | None:
    """Return the next open item after position `after`, wrapping around to the start."""
    return next((row for row in outline[after:] + outline[:after] if row.is_open), None)


def _new_cases(query: sa.Select[Case], listed: set[int], room: int) -> list[Case]:
    return list(db.session.scalars(query.where(Case.bug_id.not_in(listed)).limit(room)))


def _require_running_meeting(member: Member) -> Meeting:
    require_role(member, Role.TRIAGER, "run a meeting")
    if meeting := current_meeting():
        return meeting
    raise InputError("No meeting is running.")


def _last_decision_id() -> int:
    return db.session.scalar(sa.select(sa.func.max(Decision.id))) or 0
