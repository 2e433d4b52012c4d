"""The fake Bugzilla in its own process, with the latency of a real one."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from multiprocessing.connection import Connection

from benchmarks.sync.bugs import Author
from tests.support.schemes import SchemeValues
from triage.core.clock import Clock, SimulatedClock
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

PROCESSES = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class RemoteTracker:
    url: str
    _pipe: Connection

    def take_count(self) -> int:
        """Return the number of requests since the last call."""
        self._pipe.send("count")
        return self._pipe.recv()


@contextmanager
def remote_tracker(bugs: int, words: SchemeValues, latency: float) -> Iterator[RemoteTracker]:
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=_serve, args=(theirs, bugs, words, latency), daemon=True)
    process.start()
    theirs.close()
    try:
        yield RemoteTracker(ours.recv(), ours)
    finally:
        process.terminate()
        process.join()


def _serve(pipe: Connection, bugs: int, words: SchemeValues, latency: float) -> None:
    past = SimulatedClock(datetime.now(UTC) - timedelta(days=1, minutes=2 * bugs))
    clock: Clock = past
    site = BugzillaSite(now=lambda: clock.now())
    if words.field != "whiteboard":
        values = [words.needs_analysis, words.asking, words.analyzed, *words.ratings.values()]
        site.add_custom_field(words.field, values)
    Author(site, past, words).file(bugs)
    clock = Clock()
    with FakeBugzilla(site) as sandbox:
        for method in ("GET", "PUT"):
            sandbox.intercept(method, ".*", times=None, before=lambda: time.sleep(latency))
        pipe.send(sandbox.url)
        while pipe.recv():
            count = len(sandbox.requests)
            sandbox.requests.clear()
            pipe.send(count)
