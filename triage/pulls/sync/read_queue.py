"""The queue of pull requests to read. Webhooks, polls and finished runs add to it."""

from datetime import datetime

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox.backoff import backoff_delay
from triage.pulls.models import QueuedRead


def queue_read(repository: str, number: int) -> None:
    """Queue a pull request. One that is already queued keeps its retry delay."""
    with transaction():
        if due := db.session.get(QueuedRead, (repository, number)):
            due.revision += 1
        else:
            db.session.add(QueuedRead(repository=repository, number=number, due_at=clock.now()))


def is_read_queued(repository: str, number: int) -> bool:
    return db.session.get(QueuedRead, (repository, number)) is not None


def select_due(moment: datetime | None) -> sa.Select[QueuedRead]:
    """Select the entries due by `moment`, or all of them, oldest first."""
    query = sa.select(QueuedRead).order_by(QueuedRead.due_at, QueuedRead.number)
    return query.where(QueuedRead.due_at <= moment) if moment else query


def record_read(due: QueuedRead, revision: int) -> None:
    with transaction():
        if due.revision == revision:
            db.session.delete(due)
        else:
            due.failures, due.problem, due.due_at = 0, "", clock.now()


def record_read_failure(due: QueuedRead, problem: str) -> None:
    with transaction():
        due.failures, due.problem = due.failures + 1, problem
        due.due_at = clock.now() + backoff_delay(due.failures)
