"""A triage meeting: an agenda that keeps its order, and what became of each item."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from triage import clock
from triage.accounts.members import require_role
from triage.accounts.models import Member, Role
from triage.cases.audit import Actor, record
from triage.cases.guards import case_in
from triage.cases.kinds import EventKind, Source, State
from triage.cases.listing import select_detailed
from triage.cases.meeting_models import AgendaItem, Meeting
from triage.cases.minutes_snapshot import fix_minutes
from triage.cases.models import Analysis, Case, Decision
from triage.cases.overdue import unanswered_questions
from triage.cases.queries import require_case, select_agenda, select_returned
from triage.cases.undo_points import allow_undo
from triage.db import db, transaction
from triage.db.counting import Count, count_up_to
from triage.errors import InputError

# More than any meeting gets through; the rest stay for the next.
MAX_ITEMS = 200


@dataclass(frozen=True)
class Point:
    """An item as it stands. If its bug has been restricted since, it shows no decision."""

    position: int
    case: Case
    decision: Decision | None
    is_deferred: bool
    is_returned: bool

    @property
    def is_open(self) -> bool:
        """Also after a decision, if that was overtaken or the bug has been analyzed anew."""
        return self.case.awaits_decision and not self.is_deferred


class Line(NamedTuple):
    """As much of a point as it takes to count them and to find the next."""

    position: int
    bug_id: int
    is_open: bool
    # These two are of its case, as it is now.
    is_analyzed: bool
    is_returned: bool


_Item = TypeVar("_Item", Point, Line)


@dataclass(frozen=True)
class Agenda:
    """A meeting's points, for reading by the page."""

    meeting: Meeting

    def window(self, start: int, stop: int) -> list[Point]:
        return points_of(self.meeting, range(start + 1, stop + 1))

    def count(self, limit: int) -> Count:
        return count_up_to(sa.select(AgendaItem).filter_by(meeting_id=self.meeting.id), limit)


def current_meeting() -> Meeting | None:
    return db.session.scalar(sa.select(Meeting).where(Meeting.ended_at.is_(None)))


def past_meetings(limit: int) -> list[Meeting]:
    query = sa.select(Meeting).where(Meeting.ended_at.is_not(None)).order_by(Meeting.id.desc())
    return list(db.session.scalars(query.limit(limit)))


def start_meeting(member: Member) -> Meeting:
    """Fix the order of what awaits a decision. In a running meeting, add the newcomers last."""
    with transaction():
        require_role(member, Role.TRIAGER, "run a meeting")
        meeting = current_meeting() or Meeting(
            chair=member, started_at=clock.now(), decisions_after=_last_decision()
        )
        listed = {item.bug_id for item in meeting.items}
        returned = _unlisted(select_returned(), listed, MAX_ITEMS - len(listed))
        analyzed = _unlisted(select_agenda(), listed, MAX_ITEMS - len(listed) - len(returned))
        # The urgent ones go first, or a long agenda would never get to them.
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
    """Leave the item for the next meeting, or take it up again."""
    with transaction():
        items = _running(member).items
        item = next((each for each in items if each.bug_id == bug_id), None)
        if item is None:
            raise InputError(f"Bug {bug_id} is not on the agenda.")
        state = State.APPROVED if require_case(bug_id).is_returned else State.ANALYZED
        case, _ = case_in(bug_id, (state,), "deferred" if deferred else "taken up", seen)
        if item.is_deferred == deferred:
            return
        case.revision += 1  # So that a decision from a screen that did not show this is refused.
        kind = EventKind.DEFERRED if deferred else EventKind.TAKEN_UP
        event = record(case, kind, Actor.of(member, source))
        item.is_deferred, item.deferral = deferred, event if deferred else None
        if deferred:
            allow_undo(case)


def is_deferred(bug_id: int) -> bool:
    """In the running meeting."""
    items = sa.select(AgendaItem).filter_by(bug_id=bug_id, is_deferred=True)
    running = items.join(Meeting).where(Meeting.ended_at.is_(None))
    return db.session.scalar(running) is not None


def end_meeting(member: Member) -> Meeting:
    with transaction():
        meeting = _running(member)
        meeting.ended_at, meeting.decisions_through = clock.now(), _last_decision()
        fix_minutes(meeting)
    return meeting


def outline_of(meeting: Meeting) -> list[Line]:
    is_analyzed = Case.state == State.ANALYZED
    is_open = (is_analyzed | Case.is_returned) & ~AgendaItem.is_deferred
    query = (
        sa.select(AgendaItem.position, AgendaItem.bug_id, is_open, is_analyzed, Case.is_returned)
        .join(Case)
        .where(AgendaItem.meeting_id == meeting.id)
        .order_by(AgendaItem.position)
    )
    return list(map(Line._make, db.session.execute(query).all()))


def points_of(meeting: Meeting, positions: range = range(1, MAX_ITEMS + 1)) -> list[Point]:
    listed = sa.select(AgendaItem).where(
        AgendaItem.meeting_id == meeting.id,
        AgendaItem.position >= positions.start,
        AgendaItem.position < positions.stop,
    )
    items = db.session.scalars(listed.order_by(AgendaItem.position)).all()
    bug_ids = [item.bug_id for item in items]
    every_case = select_detailed(Case.bug_id.in_(bug_ids))
    cases = {case.bug_id: case for case in db.session.scalars(every_case)}
    made = sa.select(Decision).where(
        Decision.bug_id.in_(bug_ids),
        Decision.id > meeting.decisions_after,
        Decision.undone_at.is_(None),
        Decision.bug.has(),
    )
    if meeting.decisions_through is not None:
        made = made.where(Decision.id <= meeting.decisions_through)
    made = made.order_by(Decision.id).options(
        joinedload(Decision.member),
        joinedload(Decision.message),
        joinedload(Decision.analysis).joinedload(Analysis.author),
    )
    decisions = {decision.bug_id: decision for decision in db.session.scalars(made)}
    return [
        Point(
            item.position,
            cases[item.bug_id],
            decisions.get(item.bug_id),
            item.is_deferred,
            item.is_returned,
        )
        for item in items
    ]


def next_open(points: list[_Item], after: int) -> _Item | None:
    """Going round to the start if need be."""
    return next((point for point in points[after:] + points[:after] if point.is_open), None)


def _unlisted(query: sa.Select[Case], listed: set[int], room: int) -> list[Case]:
    return list(db.session.scalars(query.where(Case.bug_id.not_in(listed)).limit(room)))


def _running(member: Member) -> Meeting:
    require_role(member, Role.TRIAGER, "run a meeting")
    if meeting := current_meeting():
        return meeting
    raise InputError("No meeting is running.")


def _last_decision() -> int:
    return db.session.scalar(sa.select(sa.func.max(Decision.id))) or 0
