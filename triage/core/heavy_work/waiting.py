"""Bounds how much heavy work runs at once on this machine, and how many requests wait for it.

Strangers have slots and a queue of their own, so they cannot starve members and systems.
"""

import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import filelock
from flask import has_request_context

from triage.core.db import db
from triage.core.db.transactions import is_in_transaction
from triage.core.heavy_work.folder import private_work_folder
from triage.lib.errors import BusyError

# Requests that wait or run, in one process. `triage serve` has 32 threads for reads, and 32 more
# for writes, so some are always left.
MAX_WRITES = 24
MAX_READS_PER_LANE = 12
# Shorter than the time for which `triage report upload` waits.
MAX_WAIT_SECONDS = 90

_POLL_SECONDS = 0.05
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# A child takes one or two connections, of which PostgreSQL has 100 by default.
MAX_SLOTS = 6


@dataclass(frozen=True)
class Lane:
    # Lanes of one name share their slots.
    name: str
    # How many run at once on this machine.
    slots: int
    # Moderate, so that the work still ends in time on a machine whose cores are all busy.
    niceness: int
    places: threading.Semaphore
    # Only the first in a process's queue looks for a slot, so they start in order.
    first_in_line: threading.Lock = field(default_factory=threading.Lock)


_SLOTS = min(_CORES, MAX_SLOTS)
WRITERS = Lane("members", _SLOTS, 4, threading.Semaphore(MAX_WRITES))
# Their pages take turns with the uploads, rather than wait behind all of them.
MEMBERS = Lane("members", _SLOTS, 4, threading.Semaphore(MAX_READS_PER_LANE))
STRANGERS = Lane("strangers", max(_SLOTS // 2, 1), 8, threading.Semaphore(MAX_READS_PER_LANE))


@dataclass(frozen=True)
class Ticket:
    """A place in a lane's queue. Each wait ends in `BusyError` at the deadline."""

    lane: Lane
    deadline: float

    @contextmanager
    def slot(self) -> Iterator[None]:
        names = [f"slot-{self.lane.name}-{number}" for number in range(self.lane.slots)]
        with ExitStack() as held:
            seconds = min(max(self.deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)
            if not self.lane.first_in_line.acquire(timeout=seconds):
                raise BusyError
            try:
                held.enter_context(self.any_lock(names))
            finally:
                self.lane.first_in_line.release()
            yield

    def any_lock(self, names: Sequence[str]) -> AbstractContextManager[object]:
        """Take the first of these locks that is free. They hold across processes."""
        folder = private_work_folder()
        locks = [filelock.FileLock(folder / f"{name}.lock") for name in names]
        while True:
            for lock in locks:
                with suppress(filelock.Timeout):
                    return lock.acquire(blocking=False)
            if time.monotonic() >= self.deadline:
                raise BusyError
            time.sleep(_POLL_SECONDS)


@contextmanager
def join_queue(lane: Lane) -> Iterator[Ticket]:
    """Give up the database connection, and queue. Jobs and commands wait without a limit."""
    if is_in_transaction():
        raise RuntimeError("Heavy work must not be waited for in a transaction.")
    db.session.rollback()
    if not has_request_context():
        yield Ticket(lane, math.inf)
        return
    if not lane.places.acquire(blocking=False):
        raise BusyError
    try:
        yield Ticket(lane, time.monotonic() + MAX_WAIT_SECONDS)
    finally:
        lane.places.release()


@contextmanager
def heavy_slot() -> Iterator[None]:
    """Wait for one of the slots of members and systems."""
    with join_queue(WRITERS) as ticket, ticket.slot():
        yield
