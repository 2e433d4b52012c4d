"""Makes SQLite's writers take turns, across threads and processes.

SQLite has no queue: a writer that commits and begins again would starve the others, which sleep
for up to 100 ms between their tries. Only fairness depends on these file locks.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Polled, because a blocking flock has no timeout, and its holder may be a frozen process.
_NEXT_IN_LINE_POLL_SECONDS = 0.001
_POLL_SECONDS = 0.003


@contextmanager
def writer_turn(file: Path, seconds: float, *, bulk: bool = False) -> Iterator[bool]:
    """Wait for our turn to write to the database in `file`. Yield whether it came in time.

    Bulk writers first queue among themselves, so that others find at most one of them ahead.
    """
    deadline = time.monotonic() + seconds
    with ExitStack() as held:
        queues = ("bulk", "write") if bulk else ("write",)
        yield all(_queue_for(f"{file}.{queue}", deadline, held) for queue in queues)


def _queue_for(name: str, deadline: float, held: ExitStack) -> bool:
    # Whoever is next holds a second lock, so the current writer cannot go again before them.
    with _file_lock(f"{name}.next.lock", deadline, _POLL_SECONDS) as is_next:
        lock = _file_lock(f"{name}.lock", deadline, _NEXT_IN_LINE_POLL_SECONDS)
        return is_next and held.enter_context(lock)


@contextmanager
def _file_lock(path: str, deadline: float, poll_seconds: float) -> Iterator[bool]:
    with ExitStack() as stack:
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, descriptor)
            if may_go := _poll(descriptor, deadline, poll_seconds):
                # Closing would not release it if a forked child had the descriptor too.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        except OSError:
            may_go = True  # SQLite reports a full or read-only disk itself.
        yield may_go


def _poll(descriptor: int, deadline: float, poll_seconds: float) -> bool:
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(poll_seconds)
        else:
            return True
