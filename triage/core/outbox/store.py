"""Enqueues, finds and finishes outbox messages. Make changes in the action's own transaction."""

import secrets
from typing import Any

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db
from triage.core.db.queries import is_one_of
from triage.core.outbox.models import OPEN_STATES, Message, MessageState, Rank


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


def open_messages(channel: str, order_key: str | None = None) -> list[Message]:
    """Return the unfinished messages, oldest first."""
    query = sa.select(Message).where(Message.channel == channel, Message.state.in_(OPEN_STATES))
    if order_key is not None:
        query = query.where(Message.order_key == order_key)
    return list(db.session.scalars(query.order_by(Message.id)))


def finish(message: Message, state: MessageState, reason: str = "") -> None:
    message.state = state
    message.reason = reason
    message.finished_at = clock.now()
    message.notes = None


def make_due(message: Message) -> None:
    """Schedule an unsent message for the next delivery."""
    message.state, message.reason, message.finished_at = MessageState.PENDING, "", None
    message.next_try_at = clock.now()
