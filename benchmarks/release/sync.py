"""The first `triage sync` beside a bare download of the same bugs, and one when nothing changed.

The fake server adds a real one's latency to each request. Writes are off, since their number
depends on the pool and not on the bugs.
"""

import gc
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.release.harness.bare_download import bare_download
from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import Installation, installed
from benchmarks.release.harness.many_bugs import OTHERS, ROSTER, Author
from benchmarks.release.harness.versions import Version
from tests.support.database import SERVER
from tests.support.schemes import SCHEMES
from triage.core.clock import Clock, SimulatedClock
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

_DATABASES = {"sqlite": "SQLite"} | ({"postgresql": "PostgreSQL"} if SERVER else {})
_ROSTER_ROWS = [
    {
        "name": entry.name,
        "email": entry.email,
        "role": ";".join(entry.roles or ["profiler"]),
        "components": ";".join(entry.components or ()),
    }
    for entry in ROSTER
]


@dataclass(frozen=True)
class Run:
    # From its first request to its report, which leaves out Python's start-up and shutdown.
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    requests: int
    new_cases: int


def measure(
    versions: Sequence[Version], bugs: int = 10_000, latency: float = 0.1
) -> Iterator[Figure]:
    with _tracker(bugs, latency) as tracker, ExitStack() as stack:
        settings = {"url": tracker.url, "write": False}
        for kind, database in _DATABASES.items():
            installations = [
                stack.enter_context(installed(each, _ROSTER_ROWS, database=kind, bugzilla=settings))
                for each in versions
            ]
            bare, first = [], []
            for installation in installations:
                bare.append(bare_download(tracker.url))
                first.append(_sync(installation, tracker))
            yield from _first_sync_figures(f"First sync on {database}", first, bare, bugs)
        quiet = [_sync(each, tracker) for each in installations]
        yield Figure("Quiet sync, requests", [run.requests for run in quiet], at_most=8)
        yield Figure("Quiet sync, s", [run.seconds for run in quiet])
        yield Figure("Quiet sync, CPU s with start-up", [run.cpu_seconds for run in quiet])
        yield Figure("Quiet sync, peak MB", [run.peak_megabytes for run in quiet], at_most=200)

        for bug_id in sorted(tracker.site.store.bugs)[::20]:
            tracker.site.edit(bug_id, OTHERS[0], whiteboard="")
        time.sleep(1)  # Bugzilla's times are whole seconds.
        for installation in installations:
            _sync(installation, tracker)
        counts = [_sync(each, tracker).requests for each in installations]
        yield Figure("Quiet sync with 5% of the cases closed, requests", counts, at_most=8)


def _first_sync_figures(
    name: str, runs: list[Run], bare: list[float], bugs: int
) -> Iterator[Figure]:
    ratios = [run.seconds / seconds for run, seconds in zip(runs, bare, strict=True)]
    yield Figure(f"{name}, bugs left out", [abs(bugs - run.new_cases) for run in runs], at_most=0)
    yield Figure(f"{name}, s", [run.seconds for run in runs])
    yield Figure(f"{name}, times the bare download", ratios, at_most=1.5)
    yield Figure(f"{name}, CPU s with start-up", [run.cpu_seconds for run in runs])
    yield Figure(f"{name}, requests", [run.requests for run in runs])
    yield Figure(f"{name}, peak MB", [run.peak_megabytes for run in runs], at_most=200)


@contextmanager
def _tracker(bugs: int, latency: float) -> Iterator[FakeBugzilla]:
    past = SimulatedClock(datetime.now(UTC) - timedelta(days=1, minutes=2 * bugs))
    clock: Clock = past
    site = BugzillaSite(now=lambda: clock.now())
    Author(site, past, SCHEMES["tags"]).file(bugs)
    clock = Clock()
    gc.freeze()  # Otherwise collecting the site's objects would slow the bare download.
    try:
        with FakeBugzilla(site) as tracker:
            tracker.intercept("GET", ".*", times=None, before=lambda: time.sleep(latency))
            yield tracker
    finally:
        gc.unfreeze()


def _sync(installation: Installation, tracker: FakeBugzilla) -> Run:
    tracker.requests.clear()
    output, began, reported, peak = installation.folder / "sync.json", 0.0, 0.0, 0
    command = installation.command("sync", "--json")
    with (
        output.open("w") as file,
        subprocess.Popen(command, cwd=installation.folder, stdout=file) as process,
    ):
        # `wait4` would report this larger process's size as the peak.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            began = began or (time.perf_counter() if tracker.requests else 0)
            reported = reported or (time.perf_counter() if output.stat().st_size else 0)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.02)
    seconds = (reported or time.perf_counter()) - began
    usage, report = ended[2], json.loads(output.read_text())
    if report["error"] or report["warnings"]:
        raise RuntimeError(f"The sync failed: {report['error'] or report['warnings']}")
    new_cases = sum(step["kind"] == "inherited" for step in report["happenings"])
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Run(seconds, cpu_seconds, peak * 1024 / 1e6, len(tracker.requests), new_cases)
