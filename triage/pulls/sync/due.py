"""The queue of pull requests to read. Webhooks, polls and finished runs add to it."""

from datetime import datetime

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox.backoff import back_off
from triage.pulls.models import DueReading


def ask_to_read(repository: str, number: int) -> None:
    """Queue a pull request. One that is already queued keeps its retry delay."""
    with transaction():
        if due := db.session.get(DueReading, (repository, number)):
            due.revision += 1
        else:
            db.session.add(DueReading(repository=repository, number=number, due_at=clock.now()))


def is_asked_for(repository: str, number: int) -> bool:
    return db.session.get(DueReading, (repository, number)) is not None


def select_due(moment: datetime | None) -> sa.Select[DueReading]:
    """Select the entries due by `moment`, or all of them, oldest first."""
    query = sa.select(DueReading).order_by(DueReading.due_at, DueReading.number)
    return query.where(DueReading.due_at <= moment) if moment else query


def note_read(due: DueReading, revision: int) -> None:
    with transaction():
        if due.revision == revision:
            db.session.delete(due)
        else:
            due.failures, due.problem, due.due_at = 0, "", clock.now()


def note_failure(due: DueReading, problem: str) -> None:
    with transaction():
        due.failures, due.problem = due.failures + 1, problem
        due.due_at = clock.now() + back_off(due.failures)
