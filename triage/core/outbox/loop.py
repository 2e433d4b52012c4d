"""The delivery loop: tries each due message, and records what came of it."""

import heapq
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Protocol

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, is_outage, process_lock, transaction
from triage.core.outbox import store
from triage.core.outbox.backoff import backoff_delay
from triage.core.outbox.models import Message, MessageState
from triage.core.outbox.order import due_turns, has_due_message
from triage.core.outbox.pause import is_sendable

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
    unique_keys: Collection[str] | None = None,
    on_try: Callable[[], None] = lambda: None,
) -> DeliveryReport:
    """Try each due message once (`force` ignores back-off). The caller holds the channel's lock."""
    report = DeliveryReport()
    tried: set[int] = set()
    only = sa.true() if unique_keys is None else Message.unique_key.in_(unique_keys)
    find_turns = partial(due_turns, channel.name, force=force, only=only, tried=tried)
    newest = store.newest_id()
    while turns := find_turns():
        blocked_keys = set()
        while turns:
            _, message_id, key = heapq.heappop(turns)
            if message_id in tried or key in blocked_keys:
                continue
            message = db.session.get_one(Message, message_id)
            tried.add(message_id)
            if not is_sendable(message):
                break
            if message.state is MessageState.PENDING:
                if not _attempt(channel, message, report):
                    return report
                on_try()
            if message.is_open:
                blocked_keys.add(key)
            # A repair, or a person's action, that was queued meanwhile may outrank the rest.
            if (latest := store.newest_id()) > newest:
                for turn in find_turns(newer_than=newest):
                    heapq.heappush(turns, turn)
                newest = latest
    return report


def deliver_if_due(channel: Channel) -> DeliveryReport | None:
    """Deliver under the channel's lock. Return None if nothing is due or the lock is taken."""
    if not has_due_message(channel.name):
        return None
    with process_lock(channel.name, wait=False) as acquired:
        return deliver(channel) if acquired else None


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
        message.next_try_at = error.until or clock.now() + backoff_delay(message.attempts)
        store.postpone_pending(message.channel, message.next_try_at, str(error))
    else:
        message.next_try_at = clock.now() + backoff_delay(message.attempts)
        message.reason = str(error)


def _add_to_report(message: Message, report: DeliveryReport) -> None:
    report.sent += message.state is MessageState.SENT
    report.set_aside += message.state is MessageState.SET_ASIDE
    report.failed += message.state is MessageState.FAILED
    if message.reason:
        report.problems[message.order_key] = message.reason
