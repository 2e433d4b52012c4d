"""The period of the audit trail that one digest covers, and queries for what happened in it."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from triage.cases.enums import EventKind, State
from triage.cases.follow_up.approved_bugs import has_stalled, is_fixed
from triage.cases.models import Case, Decision, Event
from triage.cases.queries import select_among, select_cases
from triage.core import clock
from triage.core.db import db
from triage.core.outbox.models import Message, MessageState
from triage.notifications.digests.models import DigestEdition, Subscription
from triage.notifications.digests.schedule import WEEK


@dataclass(frozen=True)
class AuditPosition:
    event_id: int
    time: datetime


@dataclass(frozen=True)
class DigestPeriod:
    """The events after `start`, up to and including `end`. Restricted bugs are left out."""

    start: AuditPosition
    end: AuditPosition

    def has_event(self) -> sa.ColumnElement[bool]:
        return (Event.id > self.start.event_id) & (Event.id <= self.end.event_id)

    def bugs_with(self, *kinds: EventKind) -> sa.Select[int]:
        return sa.select(Event.bug_id).where(self.has_event(), Event.kind.in_(kinds))

    def select_decisions(self) -> sa.Select[Decision]:
        return select_decisions(sa.select(Event.decision_id).where(self.has_event()))

    def select_fixed(self) -> sa.Select[Case]:
        was_fixed = sa.exists().where(Case.bug_id == Event.bug_id, is_fixed()).correlate(Event)
        # Load the ids first: PostgreSQL would not know how few there are, and would join all cases.
        fixed = db.session.scalars(self.bugs_with(EventKind.CLOSED).where(was_fixed)).all()
        return select_among(fixed)

    def select_stalled(self) -> sa.Select[Case]:
        is_new = has_stalled(self.end.time) & ~has_stalled(self.start.time)
        return select_cases([State.APPROVED]).where(is_new)


def select_decisions(ids: sa.Select[int | None]) -> sa.Select[Decision]:
    """Select those of the decisions that were not undone, latest first."""
    details = (Decision.bug, Decision.member, Decision.analysis, Decision.message)
    return (
        sa.select(Decision)
        .where(Decision.id.in_(ids), Decision.undone_at.is_(None), Decision.bug.has())
        .order_by(Decision.id.desc())
        .options(*map(joinedload, details))
    )


def audit_position_at(time: datetime) -> AuditPosition:
    query = sa.select(Event.id).where(Event.learnt_at <= time).order_by(Event.id.desc())
    return AuditPosition(db.session.scalar(query.limit(1)) or 0, time)


def period_for(subscription: Subscription, end: AuditPosition | None = None) -> DigestPeriod:
    """Return the period since the last sent digest, or since a week before subscribing."""
    last = db.session.scalar(
        sa.select(DigestEdition)
        .join(Message)
        .where(DigestEdition.subscription_id == subscription.id, Message.state == MessageState.SENT)
        .order_by(DigestEdition.closed_at.desc(), DigestEdition.last_event_id.desc())
        .limit(1)
    )
    earliest = subscription.since - WEEK
    if last and last.closed_at >= earliest:
        start = AuditPosition(last.last_event_id, last.closed_at)
    else:
        start = audit_position_at(earliest)
    return DigestPeriod(start, end or audit_position_at(clock.now()))
