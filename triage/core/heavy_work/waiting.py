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
from flask import has_request_context, request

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
    name: str
    # How many run at once on this machine.
    slots: int
    niceness: int
    readers: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_READS_PER_LANE)
    )
    # Only the first in a process's queue looks for a slot, so they start in order.
    first_in_line: threading.Lock = field(default_factory=threading.Lock)


MEMBERS = Lane("members", min(_CORES, MAX_SLOTS), 10)
STRANGERS = Lane("strangers", max(MEMBERS.slots // 2, 1), 19)

_WRITERS = threading.Semaphore(MAX_WRITES)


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
    places = lane.readers if request.method in ("GET", "HEAD") else _WRITERS
    if not places.acquire(blocking=False):
        raise BusyError
    try:
        yield Ticket(lane, time.monotonic() + MAX_WAIT_SECONDS)
    finally:
        places.release()


@contextmanager
def heavy_slot() -> Iterator[None]:
    """Wait for one of the slots of members and systems."""
    with join_queue(MEMBERS) as ticket, ticket.slot():
        yield
