"""Reads whether the service is paused. `operations/pausing.py` pauses and resumes it."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.dates import ago
from triage.core.db import db
from triage.core.outbox.models import EMAIL_CHANNEL, Message, Pause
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


def is_sendable(message: Message) -> bool:
    """Return whether neither a pause nor this process's shutdown holds the message back."""
    return not is_stopping() and (message.intent.get("kind") in _SIGN_IN_EMAILS or not is_paused())


def sendable_now(channel: str) -> Callable[[type[Message]], sa.ColumnElement[bool]]:
    """Return `is_sendable` as an SQL condition, for the table or an alias of it."""
    if not (is_stopping() or is_paused()):
        return lambda _: sa.true()
    if is_stopping() or channel != EMAIL_CHANNEL:
        return lambda _: sa.false()
    return lambda message: message.intent["kind"].as_string().in_(_SIGN_IN_EMAILS)


def describe_pause(pause: Pause) -> str:
    reason = f" ({pause.reason})" if pause.reason else ""
    return f"Paused by {pause.paused_by} {ago(pause.paused_at)}{reason}. `triage resume` ends it."
