"""Finds the closed cases whose bugs must be read again, in two requests however many there are.

They stay on our pages, so a restriction or a private comment cannot wait for the daily sweep.
"""

from datetime import datetime

import sqlalchemy as sa

from triage.cases.enums import State
from triage.cases.models import Case
from triage.cases.sync.models import sync_status, sync_status_for_update
from triage.core.db import db
from triage.trackers.bugzilla.client import IDS_PER_READ, Tracker
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.values import BugStamp

_CLOSED = (
    sa.select(Case.bug_id, MirroredBug.read_through)
    .outerjoin(Case.bug)
    .where(Case.state == State.CLOSED)
)


class ClosedCaseCheck:
    """The check of closed cases for one pull."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._last_id = sync_status().closed_checked_through

    def find_changed(self, since: datetime) -> set[int]:
        if not db.session.scalar(sa.select(_CLOSED.exists())):
            return set()
        return self._search_changed(since) | self._check_next_batch()

    def store_progress(self) -> None:
        """Save the position. Call it in a transaction, after the changed bugs are stored."""
        sync_status_for_update().closed_checked_through = self._last_id

    def _search_changed(self, since: datetime) -> set[int]:
        """Search by time: (un)restricting a bug or hiding a comment updates its timestamp."""
        stamps = self._tracker.stamps_since(since)
        rows = db.session.execute(_CLOSED.where(Case.bug_id.in_(stamps)))
        return {bug_id for bug_id, read in rows if _differs(stamps[bug_id], read)}

    def _check_next_batch(self) -> set[int]:
        """Check the next batch by id, since searches omit bugs that our key cannot see."""
        query = _CLOSED.order_by(Case.bug_id).limit(IDS_PER_READ)
        rows = [*db.session.execute(query.where(Case.bug_id > self._last_id))]
        from_the_start = query.where(Case.bug_id <= self._last_id).limit(IDS_PER_READ - len(rows))
        rows += db.session.execute(from_the_start)
        if not rows:
            return set()
        stamps = self._tracker.stamps_of([bug_id for bug_id, _ in rows])
        self._last_id = rows[-1].bug_id
        return {bug_id for bug_id, read in rows if _differs(stamps.get(bug_id), read)}


def _differs(stamp: BugStamp | None, read_through: datetime | None) -> bool:
    """Return whether the bug has changed. A hidden bug has no timestamp on either side."""
    return (stamp.last_change_time if stamp and not stamp.groups else None) != read_through
