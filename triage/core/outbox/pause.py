"""Reads whether the service is paused. `operations/pausing.py` pauses and resumes it."""

from datetime import date, datetime, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.dates import ago
from triage.core.db import db
from triage.core.outbox.models import Message, Pause
from triage.lib.stopping import is_stopping

# People must be able to sign in during a pause, not least to end it.
_SIGN_IN_EMAILS = ("invitation", "password_reset")


def current_pause() -> Pause | None:
    return db.session.scalar(sa.select(Pause).where(Pause.resumed_at.is_(None)))


def is_paused() -> bool:
    return current_pause() is not None


def was_paused_since(moment: datetime) -> bool:
    is_recent = Pause.resumed_at.is_(None) | (Pause.resumed_at > moment)
    return bool(db.session.scalar(sa.select(sa.exists().where(is_recent))))


def paused_days() -> frozenset[date]:
    """Return the days that a pause covered completely."""
    days: set[date] = set()
    for pause in db.session.scalars(sa.select(Pause)):
        first, last = clock.day_of(pause.paused_at), clock.day_of(pause.resumed_at or clock.now())
        days.update(first + timedelta(days=offset) for offset in range(1, (last - first).days))
    return frozenset(days)


def filter_sendable(messages: list[Message]) -> list[Message]:
    """Return the messages that neither a pause nor this process's shutdown holds back."""
    if is_stopping():
        return []
    if messages and is_paused():
        return [each for each in messages if each.intent.get("kind") in _SIGN_IN_EMAILS]
    return messages


def describe_pause(pause: Pause) -> str:
    reason = f" ({pause.reason})" if pause.reason else ""
    return f"Paused by {pause.paused_by} {ago(pause.paused_at)}{reason}. `triage resume` ends it."
