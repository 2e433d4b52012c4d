"""Members' writes a second on PostgreSQL, and a page while a writer holds the lock."""

import json
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, product

import click
import sqlalchemy as sa

from benchmarks.release.harness.distant_database import distant_database
from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import Browser, Installation, free_port, installed
from benchmarks.release.harness.versions import TODAY, Version
from tests.support.database import SERVER
from tests.support.team import ALICE, RITA, TAG
from triage.core.db.locks import advisory_key

_MEMBERS = [f"profiler{number}@example.org" for number in range(12)]
_ROUND_TRIPS_MS, _PROCESSES = (0, 3), (1, 2)
_WARM_UP_SECONDS, _SECONDS, _HOLD_SECONDS = 2, 8, 2


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    for database, label in [("sqlite", "SQLite"), ("postgresql", "PostgreSQL")]:
        if database == "postgresql" and not SERVER:
            click.echo("The other figures of `writes` need .ci/with-postgresql.", err=True)
            return
        times = [_page_while_locked(version, database) for version in versions]
        name = f"A bug's first view while a writer holds {label} for {_HOLD_SECONDS} s, s"
        yield Figure(name, times, at_most=_HOLD_SECONDS / 4)
    rates, errors = zip(*map(_write_rates, versions), strict=True)
    for delay, processes in rates[0]:
        where = f"{delay} ms to the database" if delay else "the database on this machine"
        name = f"Writes a second, {processes} process{'es' * (processes > 1)}, {where}"
        yield Figure(name, [each[delay, processes] for each in rates])
    yield Figure("Writes lost or doubled", errors, at_most=0)


def _page_while_locked(version: Version, database: str) -> float:
    with installed(version, database=database) as installation:
        bugs = _assign_bugs(installation, 4)[ALICE]
        with installation.serving("--no-jobs"), installation.browser(ALICE) as browser:
            browser.page(f"/bugs/{bugs[0]}")  # Compiles the templates.
            is_held = threading.Event()
            url = sa.make_url(str(installation.settings["app"]["database_url"]))
            with ThreadPoolExecutor(1) as thread:
                holder = thread.submit(_hold_write_lock, url, is_held)
                holder.add_done_callback(lambda _: is_held.set())
                is_held.wait()
                began = time.monotonic()
                browser.page(f"/bugs/{bugs[1]}")
                seconds = time.monotonic() - began
                holder.result()
    return seconds


def _hold_write_lock(url: sa.URL, is_held: threading.Event) -> None:
    with ExitStack() as stack:
        if url.drivername == "sqlite":
            file = stack.enter_context(closing(sqlite3.connect(str(url.database))))
            file.execute("BEGIN IMMEDIATE")
        else:
            server = stack.enter_context(sa.create_engine(url, poolclass=sa.NullPool).connect())
            server.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_key("write"))))
        is_held.set()
        time.sleep(_HOLD_SECONDS)


def _assign_bugs(installation: Installation, count: int) -> dict[str, list[int]]:
    """File bugs, and return them by the email of the profiler who got them."""
    for _ in range(count):
        installation.sandbox.site.add_bug(
            product="Core", component="Performance", summary="Slow", whiteboard=TAG, creator=RITA
        )
    installation.run("sync")
    bugs: dict[str, list[int]] = {}
    for case in json.loads(installation.run("queue", "--all", "--json")):
        bugs.setdefault(case["profiler"], []).append(case["bug"])
    return bugs


@dataclass
class _Profiler:
    """Logs time on their bug, asks a question and withdraws it, over and over."""

    token: str
    bug_id: int
    confirmed: Counter[str] = field(default_factory=Counter)

    def work(self, client: Browser, seconds: float) -> None:
        steps = {
            "time": {"minutes": 1},
            "question": {"question": "How?"},
            "question/withdrawal": {},
        }
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for step, body in steps.items():
                client.act(f"/cases/{self.bug_id}/{step}", **body)
                self.confirmed[step] += 1

    def count_errors(self, database: sa.Connection) -> int:
        """Return by how many rows the database differs from what the API confirmed."""
        rows = {
            "time": "time_spent WHERE",
            "question": "event WHERE kind = 'questioned' AND",
            "question/withdrawal": "event WHERE kind = 'resumed' AND",
        }
        queries = {step: f"SELECT count(*) FROM {x} bug_id = :bug" for step, x in rows.items()}  # noqa: S608
        return sum(
            abs(database.scalar(sa.text(query), {"bug": self.bug_id}) - self.confirmed[step])
            for step, query in queries.items()
        )


def _write_rates(version: Version) -> tuple[dict[tuple[int, int], float], int]:
    """Return writes a second by delay and processes, and how many were lost or doubled."""
    roster = [{"name": email, "email": email, "capacity": 1} for email in _MEMBERS]
    with installed(version, roster) as installation:
        url, rates = str(installation.settings["app"]["database_url"]), {}
        profilers = [
            _Profiler(installation.run("token", "create", email), bug_id)
            for email, (bug_id,) in _assign_bugs(installation, len(_MEMBERS)).items()
        ]
        for delay, processes in product(_ROUND_TRIPS_MS, _PROCESSES):
            with distant_database(url, delay / 1000) as distant:
                installation.configure(app={"database_url": distant if delay else url})
                with _servers(installation, processes) as ports:
                    _work_together(profilers, ports, _WARM_UP_SECONDS)
                    rates[delay, processes] = _work_together(profilers, ports, _SECONDS)
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as database:
            return rates, sum(profiler.count_errors(database) for profiler in profilers)


@contextmanager
def _servers(installation: Installation, count: int) -> Iterator[list[int]]:
    """Start servers of one process each, as on separate machines, and yield their ports."""
    options = ["--no-jobs", *(["--workers", 1] if installation.version is TODAY else [])]
    with ExitStack() as stack:
        ports = []
        for _ in range(count):
            ports.append(free_port())
            stack.enter_context(installation.serving(*options, port=ports[-1]))
        yield ports


def _work_together(profilers: list[_Profiler], ports: list[int], seconds: float) -> float:
    def work(profiler: _Profiler, port: int) -> None:
        with Browser(f"http://127.0.0.1:{port}/api/v1") as client:
            client.headers["Authorization"] = f"Bearer {profiler.token}"
            profiler.work(client, seconds)

    before, began = sum(each.confirmed.total() for each in profilers), time.monotonic()
    with ThreadPoolExecutor(len(profilers)) as threads:
        list(threads.map(work, profilers, cycle(ports)))
    return (sum(each.confirmed.total() for each in profilers) - before) / (time.monotonic() - began)
