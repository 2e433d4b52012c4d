"""Enqueues, finds and finishes outbox messages. Make changes in the action's own transaction."""

import secrets
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db
from triage.core.db.queries import count_query_rows, execute_bulk, is_one_of
from triage.core.outbox.models import OPEN_STATES, Message, MessageState, Rank

_OPEN_MESSAGES = (
    sa.select(Message)
    .filter_by(channel=sa.bindparam("channel"), order_key=sa.bindparam("order_key"))
    .where(Message.state.in_(OPEN_STATES))
    .order_by(Message.id)
)
_NEWEST_ID = sa.select(sa.func.max(Message.id))


def enqueue(
    channel: str,
    order_key: str,
    intent: dict[str, Any],
    *,
    unique_key: str | None = None,
    rank: Rank = Rank.ROUTINE,
    held: bool = False,
) -> Message:
    now = clock.now()
    message = Message(
        channel=channel,
        order_key=order_key,
        unique_key=unique_key or secrets.token_hex(8),
        intent=intent,
        rank=rank,
        state=MessageState.HELD if held else MessageState.PENDING,
        created_at=now,
        next_try_at=now,
    )
    db.session.add(message)
    return message


def is_open(message: type[Message] = Message) -> sa.ColumnElement[bool]:
    """Return the condition for a few known messages. No index fits it, so SQLite uses theirs."""
    return ~is_one_of(message.state, (state for state in MessageState if state not in OPEN_STATES))


def find(unique_key: str) -> Message | None:
    return db.session.scalar(sa.select(Message).where(Message.unique_key == unique_key))


def all_messages(channel: str, order_key: str) -> list[Message]:
    query = sa.select(Message).where(Message.channel == channel, Message.order_key == order_key)
    return list(db.session.scalars(query.order_by(Message.id)))


def open_messages(channel: str, order_key: str) -> list[Message]:
    """Return the key's unfinished messages, oldest first."""
    return list(db.session.scalars(_OPEN_MESSAGES, {"channel": channel, "order_key": order_key}))


def count_pending(channel: str) -> int:
    return count_query_rows(
        sa.select(Message.id).filter_by(channel=channel, state=MessageState.PENDING)
    )


def newest_id() -> int:
    return db.session.scalar(_NEWEST_ID) or 0


def postpone_pending(channel: str, until: datetime, reason: str) -> None:
    """Postpone the channel's pending messages, without cutting short a longer back-off."""
    later = sa.case(
        (Message.next_try_at > until, Message.next_try_at),
        else_=sa.literal(until, Message.next_try_at.type),
    )
    pending = sa.update(Message).filter_by(channel=channel, state=MessageState.PENDING)
    execute_bulk(pending.values(next_try_at=later, reason=reason))
    db.session.expire_all()


def finish(message: Message, state: MessageState, reason: str = "") -> None:
    message.state = state
    message.reason = reason
    message.finished_at = clock.now()
    message.notes = None


def make_due(message: Message) -> None:
    """Schedule an unsent message for the next delivery."""
    message.state, message.reason, message.finished_at = MessageState.PENDING, "", None
    message.next_try_at = clock.now()


def make_all_due(which: sa.ColumnElement[bool]) -> int:
    """Do `make_due` to the matching messages without loading them, and return their count."""
    count = count_query_rows(sa.select(Message.id).where(which))
    due = {"state": MessageState.PENDING, "reason": "", "finished_at": None}
    execute_bulk(sa.update(Message).where(which).values(**due, next_try_at=clock.now()))
    return count
