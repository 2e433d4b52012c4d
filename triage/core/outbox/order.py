"""The order of delivery. Messages with one order key go in order, and no key blocks another."""

from collections.abc import Collection
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from triage.core import clock
from triage.core.db import db
from triage.core.outbox.models import OPEN_STATES, Message, MessageState, Rank
from triage.core.outbox.pause import sendable_now
from triage.lib.sequences import group_by


class Turn(NamedTuple):
    """A message's place in the order of delivery. The lowest goes first."""

    rank: int
    message_id: int
    order_key: str


def has_due_message(channel: str) -> bool:
    """Return whether a due message is first of its key. Every tick asks, so it loads nothing."""
    is_due = _is_due(channel, clock.now())
    if not db.session.scalar(sa.select(sa.exists().where(is_due))):
        return False
    may_go, earlier = sendable_now(channel), aliased(Message)
    is_blocked = sa.exists().where(
        earlier.channel == channel,
        earlier.order_key == Message.order_key,
        earlier.state.in_(OPEN_STATES),
        sa.tuple_(*_order_in_key(earlier)) < sa.tuple_(*_order_in_key(Message)),
        may_go(earlier),
    )
    first = sa.select(Message.id).where(is_due, may_go(Message), ~is_blocked).limit(1)
    return db.session.scalar(first) is not None


def due_turns(
    channel: str,
    *,
    force: bool,
    only: sa.ColumnElement[bool],
    tried: Collection[int],
    newer_than: int = 0,
) -> list[Turn]:
    """Return each key's messages up to the first that must wait, in the order of delivery.

    With `newer_than`, look only at the keys of the messages that were queued after that one.
    """
    now = None if force else clock.now()
    is_wanted = Message.id > newer_than if newer_than else _is_due(channel, now)
    query = sa.select(
        Message.id, Message.order_key, Message.rank, _is_due(channel, now).label("is_due")
    ).where(
        Message.channel == channel,
        Message.order_key.in_(sa.select(Message.order_key).where(is_wanted).correlate(None)),
        Message.state.in_(OPEN_STATES),
        sendable_now(channel)(Message),
        only,
    )
    rows = db.session.execute(query.order_by(*_order_in_key(Message)))
    turns = []
    for key, queue in group_by(rows, lambda row: row.order_key).items():
        ready = sum(1 for _ in takewhile(lambda row: row.is_due and row.id not in tried, queue))
        rank = max(Rank).value
        for position, row in reversed(list(enumerate(queue))):
            # Routine messages inherit the rank of a person's action that waits behind them.
            rank = min(rank, row.rank)
            if position < ready:
                turns.append(Turn(rank, row.id, key))
    return sorted(turns)


def _is_due(channel: str, now: datetime | None) -> sa.ColumnElement[bool]:
    is_pending = (Message.channel == channel) & (Message.state == MessageState.PENDING)
    return is_pending & (Message.next_try_at <= now) if now else is_pending


def _order_in_key(message: type[Message]) -> tuple[sa.SQLColumnExpression[Any], ...]:
    return message.rank != Rank.REPAIR.value, message.id
