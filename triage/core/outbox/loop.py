"""The delivery loop. Messages with one order key go in order, and no key blocks another."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from triage.core import clock
from triage.core.db import db, is_outage, process_lock, transaction
from triage.core.outbox import store
from triage.core.outbox.backoff import backoff_delay
from triage.core.outbox.models import Message, MessageState, Rank
from triage.core.outbox.pause import filter_sendable

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """A permanent failure: retrying this message would not help."""


class RetryError(Exception):
    """A temporary failure: this message may succeed later."""


class ChannelDownError(Exception):
    """The whole channel is unavailable until `until`, or for the usual back-off."""

    def __init__(self, reason: str, *, until: datetime | None = None) -> None:
        super().__init__(reason)
        self.until = until


class Channel(Protocol):
    """A destination. `already_sent` and `send` run outside a transaction, and may raise."""

    name: str

    def locks(self, message: Message) -> list[str]:
        """Name what an attempt at the message changes. With no name, its transactions run alone."""

    def already_sent(self, message: Message) -> bool:
        """Return whether an earlier attempt arrived although we got no confirmation."""

    def send(self, message: Message) -> None:
        """Send the message, or end it through `store.finish`. May raise the errors above."""

    def after_refusal(self, message: Message) -> None:
        """Called inside the transaction that marks the message as failed."""


@dataclass
class DeliveryReport:
    sent: int = 0
    set_aside: int = 0
    failed: int = 0
    # What went wrong in this run, by order key.
    problems: dict[str, str] = field(default_factory=dict)


def deliver(
    channel: Channel,
    *,
    force: bool = False,
    only: Callable[[Message], bool] = lambda message: True,
    on_try: Callable[[], None] = lambda: None,
) -> DeliveryReport:
    """Try each due message once (`force` ignores back-off). The caller holds the channel's lock."""
    report = DeliveryReport()
    tried: set[int] = set()
    while due := [m.id for m in due_messages(channel.name, force, only) if m.id not in tried]:
        for message_id in due:
            tried.add(message_id)
            message = db.session.get_one(Message, message_id)
            if not filter_sendable([message]):
                break
            if not _attempt(channel, message, report):
                return report
            on_try()
            if not message.is_open and store.open_messages(channel.name, message.order_key):
                break  # The next message with this key may outrank the rest of this list.
    return report


def deliver_if_due(channel: Channel) -> DeliveryReport | None:
    """Deliver under the channel's lock. Return None if nothing is due or the lock is taken."""
    if not due_messages(channel.name):
        return None
    with process_lock(channel.name, wait=False) as acquired:
        return deliver(channel) if acquired else None


def due_messages(
    channel: str, force: bool = False, only: Callable[[Message], bool] = lambda message: True
) -> list[Message]:
    """Return the first message of each order key if it is due, the most urgent first."""
    queues: defaultdict[str, list[Message]] = defaultdict(list)
    for message in filter(only, filter_sendable(store.open_messages(channel))):
        queues[message.order_key].append(message)
    now = clock.now()
    due = []
    for queue in queues.values():
        first = min(queue, key=lambda message: (message.rank != Rank.REPAIR, message.id))
        if first.state is MessageState.PENDING and (force or first.next_try_at <= now):
            # Routine messages inherit the rank of a person's action that waits behind them.
            due.append((min(message.rank for message in queue), first))
    return [first for _, first in sorted(due, key=lambda pair: (pair[0], pair[1].id))]


def _attempt(channel: Channel, message: Message, report: DeliveryReport) -> bool:
    """Try to send one message, and return whether the channel is still up."""
    locks = channel.locks(message)
    with transaction(*locks):
        if message.state is not MessageState.PENDING:
            return True
        # Count the attempt first, so that a retry after a crash calls `already_sent`.
        message.attempts += 1
        is_retry = message.attempts > 1
    error: Exception | None = None
    try:
        if not (is_retry and channel.already_sent(message)):
            channel.send(message)
    except (RefusedError, RetryError, ChannelDownError) as known:
        error = known
    except Exception as unknown:
        if is_outage(unknown):
            raise  # Our lock may have been lost with the database. The next run continues.
        log.exception("Message %s on channel %s failed unexpectedly", message.id, channel.name)
        error = RetryError("Perf Triage had an internal error; its log has the details.")
    is_down = isinstance(error, ChannelDownError)  # That postpones all of the channel's messages.
    with transaction(*([] if is_down else locks)):
        _record_outcome(message, error)
        _add_to_report(message, report)
        if message.is_stuck:
            channel.after_refusal(message)
    return not is_down


def _record_outcome(message: Message, error: Exception | None) -> None:
    if message.state is not MessageState.PENDING:
        return
    if error is None:
        store.finish(message, MessageState.SENT)
    elif isinstance(error, RefusedError):
        message.state, message.reason = MessageState.FAILED, str(error)
    elif isinstance(error, ChannelDownError):
        next_try_at = error.until or clock.now() + backoff_delay(message.attempts)
        message.next_try_at = next_try_at
        for waiting in store.open_messages(message.channel):
            if waiting.state is MessageState.PENDING:
                # A new message's first failure must not cut short the back-off of the others.
                waiting.next_try_at = max(waiting.next_try_at, next_try_at)
                waiting.reason = str(error)
    else:
        message.next_try_at = clock.now() + backoff_delay(message.attempts)
        message.reason = str(error)


def _add_to_report(message: Message, report: DeliveryReport) -> None:
    report.sent += message.state is MessageState.SENT
    report.set_aside += message.state is MessageState.SET_ASIDE
    report.failed += message.state is MessageState.FAILED
    if message.reason:
        report.problems[message.order_key] = message.reason
