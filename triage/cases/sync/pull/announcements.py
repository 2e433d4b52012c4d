"""A queue of the bugs that Bugzilla's webhooks reported as changed, for a job to read.

The queue only speeds things up: the next poll finds any change that is dropped here.
"""

from datetime import timedelta

import sqlalchemy as sa

from triage.cases.sync.models import Announcement
from triage.core import clock
from triage.core.db import db, transaction

MAX_WAITING = 10_000
BUGS_PER_PULL = 2000
# One edit sends several events, and a search takes a moment to show it.
DEBOUNCE_DELAY = timedelta(seconds=2)


def announce(bug_id: int) -> bool:
    """Queue the bug for reading. Return False if the queue is full."""
    with transaction():
        if db.session.get(Announcement, bug_id):
            return True
        if (db.session.scalar(sa.select(sa.func.count(Announcement.bug_id))) or 0) >= MAX_WAITING:
            return False
        db.session.add(Announcement(bug_id=bug_id, announced_at=clock.now()))
    return True


def has_announcements() -> bool:
    return db.session.scalar(_select_ready().limit(1)) is not None


def take_announcements() -> list[int]:
    """Dequeue bugs before they are read, so that a change during the read queues them again."""
    with transaction():
        oldest = _select_ready().order_by(Announcement.announced_at).limit(BUGS_PER_PULL)
        ids = list(db.session.scalars(oldest))
        db.session.execute(sa.delete(Announcement).where(Announcement.bug_id.in_(ids)))
    return ids


def _select_ready() -> sa.Select[int]:
    is_ready = Announcement.announced_at <= clock.now() - DEBOUNCE_DELAY
    return sa.select(Announcement.bug_id).where(is_ready)
