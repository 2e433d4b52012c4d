"""A member's write during ten large uploads, and a member's page during large comparisons."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

import click

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import Installation, installed, process_tree
from benchmarks.release.harness.versions import Version
from tests.support.database import SERVER
from tests.support.team import ALICE, CORY, RITA, TAG

RESULTS, SYSTEMS, STRANGERS = 20_000, 10, 8

_SAMPLES = 5
_PAUSE_SECONDS = 0.05
_MEMORY_SECONDS = 0.25


class _Load(NamedTuple):
    slowest_probe: float
    slowest_request: float
    peak_megabytes: float


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    if not SERVER:
        click.echo("Under .ci/with-postgresql, `heavy` measures PostgreSQL too.", err=True)
    for database in ["SQLite", *["PostgreSQL"] * bool(SERVER)]:
        found = [_loads(version, database.lower()) for version in versions]
        for name in found[0]:
            probes, requests, megabytes = zip(*(each[name] for each in found), strict=True)
            yield Figure(f"{database}: slowest {name}, s", probes, ratio_at_most=1 / 50)
            yield Figure("  the slowest of those, s", requests, ratio_at_most=1)
            yield Figure("  the server's peak memory, MB", megabytes)


def _loads(version: Version, database: str) -> dict[str, _Load]:
    with installed(version, database=database) as site:
        bug_id = _assign_a_bug(site)
        tokens = [site.run("system", "add", "app", f"system{n}") for n in range(SYSTEMS)]
        admin = site.program(site.run("token", "create", CORY))
        with site.serving("--no-jobs") as server, site.browser(ALICE) as alice, admin:
            admin.patch("/projects/app", json={"is_public": True}).raise_for_status()

            def write() -> float:
                page = alice.page(f"/bugs/{bug_id}")
                return _timed(lambda: alice.submit(f"/bugs/{bug_id}/time", page, duration="1m"))

            def read() -> float:
                return _timed(lambda: alice.page("/"))

            def uploads(commit: str) -> list[Callable[[], None]]:
                reports = (_report(Random(f"{commit} {token}")) for token in tokens)
                return [
                    partial(_upload, site, commit, *x) for x in zip(tokens, reports, strict=True)
                ]

            def views(systems: Sequence[int]) -> list[Callable[[], None]]:
                path = "/projects/app/compare?base=first&head=second&system=system"
                return [partial(_view, site, f"{path}{number}") for number in systems]

            for _ in range(10):  # Each worker compiles the templates.
                write(), read()
            same, different = views([0] * STRANGERS), views(range(1, STRANGERS + 1))
            run = partial(_under_load, server)
            return {
                f"write during {SYSTEMS} first uploads": run(write, uploads("first")),
                f"write during {SYSTEMS} later uploads": run(write, uploads("second")),
                f"page during {STRANGERS} first views of a comparison": run(read, same),
                f"page during {STRANGERS} more views of it": run(read, same),
                f"page during {STRANGERS} different comparisons": run(read, different),
            }


def _under_load(
    server: int, probe: Callable[[], float], requests: list[Callable[[], None]]
) -> _Load:
    with ThreadPoolExecutor(len(requests) + 1) as threads:
        running = [threads.submit(_timed, request) for request in requests]

        def watch_memory() -> float:
            peak = _megabytes(server)
            while wait(running, _MEMORY_SECONDS).not_done:
                peak = max(peak, _megabytes(server))
            return peak

        memory, probes = threads.submit(watch_memory), [probe()]
        while wait(running, _PAUSE_SECONDS).not_done:
            probes.append(probe())
        return _Load(max(probes), max(each.result() for each in running), memory.result())


def _assign_a_bug(site: Installation) -> int:
    for _ in range(2):
        site.sandbox.site.add_bug(
            product="Core", component="Performance", summary="Slow", whiteboard=TAG, creator=RITA
        )
    site.run("sync")
    cases = json.loads(site.run("queue", "--all", "--json"))
    return next(case["bug"] for case in cases if case["profiler"] == ALICE)


def _report(chance: Random) -> bytes:
    results = []
    for number in range(RESULTS):
        level = 0.001 * (number % 97 + 1)
        samples = [round(chance.gauss(level, level / 50), 9) for _ in range(_SAMPLES)]
        names = {"benchmark": f"suite {number // 100}/case {number}", "metric": "time", "unit": "s"}
        results.append(names | {"value": median(samples), "samples": samples})
    return json.dumps({"perf_triage_report": 1, "results": results}).encode()


def _upload(site: Installation, commit: str, token: str, content: bytes) -> None:
    with site.program(token) as system:
        # The release gives up on the write lock after a minute. `report upload` would retry too.
        while (answer := system.post(f"/reports?commit={commit}", content)).status_code == 503:
            time.sleep(1)
        if answer.json().get("results") != RESULTS:
            raise RuntimeError(f"An upload was answered with {answer.text}")


def _view(site: Installation, path: str) -> None:
    with site.browser() as stranger:
        if f"Of {RESULTS:,} metrics" not in stranger.page(path):
            raise RuntimeError(f"{path} shows no whole comparison.")


def _timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _megabytes(server: int) -> float:
    """Return the memory of the server's processes, with what they share counted once."""
    kilobytes = 0
    with suppress(OSError):  # One has just ended, so this sample is too low.
        for process in process_tree(server):
            found = re.search(r"Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text())
            kilobytes += int(found[1]) if found else 0
    return kilobytes * 1024 / 1e6
