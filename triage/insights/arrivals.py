"""Counts the bugs that entered the backlog in a range of audit events, as the figures do."""

import sqlalchemy as sa

from triage.cases.kinds import EventKind
from triage.cases.models import Event
from triage.core.db import db
from triage.insights.facts import Fate
from triage.insights.loading import PLACES, load_trails
from triage.insights.replay import arrivals_of
from triage.trackers.bugzilla.client import batched
from triage.trackers.bugzilla.models import MirroredBug

_BATCH_SIZE = 250


def count_arrivals(after_event: int, through_event: int) -> int:
    """Return the number of arrivals, leaving out restricted bugs."""
    candidates = sa.select(Event.bug_id).where(
        Event.id > after_event,
        Event.id <= through_event,
        Event.state.in_(PLACES),
        Event.kind != EventKind.INHERITED,
        sa.exists().where(MirroredBug.id == Event.bug_id),
    )
    # Not DISTINCT, for which a database may scan all events by bug.
    bug_ids = sorted(set(db.session.scalars(candidates)))
    return sum(
        after_event < event_id <= through_event
        for batch in batched(bug_ids, _BATCH_SIZE)
        for trail in load_trails(dict.fromkeys(batch, Fate.OPEN)).values()
        for event_id in arrivals_of(trail)
    )
