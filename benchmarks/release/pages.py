"""The busiest pages under the default `triage serve`: their CPU, and how many it serves a second.

The baseline is a minimal Flask page on each version's own server.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import sqlalchemy as sa
import uvloop

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import (
    Browser,
    Installation,
    installed,
    process_tree,
    running_server,
)
from benchmarks.release.harness.versions import TODAY, Version
from benchmarks.release.harness.working_team import TEAM, TEXT, fill
from tests.support.team import ALICE

_CLIENTS = 50
_WARM_UP_SECONDS, _SECONDS = 3, 8
_ROUNDS, _VIEWS_PER_ROUND = 7, 20
_HELD_WRITES = 2000
_MINIMAL = "minimal Flask page"

_MINIMAL_APP = """
import sys, flask
app, port = flask.Flask("minimal"), int(sys.argv[1])
app.get("/")(lambda: "Hello")
"""
_ON_WAITRESS = """
import waitress
waitress.serve(app, host="127.0.0.1", port=port, threads=8)
"""
_ON_OUR_WORKERS = """
from functools import partial
from triage.operations.serving import listeners, processes, server, signals
signals.stop_on_signal()
with listeners.listen("127.0.0.1", port, processes.default_workers()) as sockets:
    tasks = {str(each): partial(server.serve_pages, app, each) for each in sockets}
    (children := processes.Children(tasks, 5)).run_until_signal()
children.stop()
"""


@dataclass
class _Outcome:
    """By page. CPU is in milliseconds."""

    rates: dict[str, float] = field(default_factory=dict)
    cpu: dict[str, float] = field(default_factory=dict)
    first_view_cpu: dict[str, float] = field(default_factory=dict)
    held_writes_ratio: dict[str, float] = field(default_factory=dict)


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    runs = [_run(version) for version in versions]
    pages = [page for page in runs[0].cpu if page != _MINIMAL]
    for page in (_MINIMAL, *pages):
        yield Figure(f"The {page}, CPU ms", [run.cpu[page] for run in runs])
    for page in pages:
        ratios = [run.cpu[page] / run.cpu[_MINIMAL] for run in runs]
        yield Figure(f"The {page}, times the minimal page's CPU", ratios, at_most=12)
    for page in runs[0].first_view_cpu:
        yield Figure(f"{page}, CPU ms", [run.first_view_cpu[page] for run in runs])
    for page in pages:
        # A tenth is the noise of this measurement.
        ratios = [run.held_writes_ratio[page] for run in runs]
        yield Figure(f"The {page}, times its CPU without held writes", ratios, at_most=1.1)
    for page in (_MINIMAL, *pages):
        rates, target = [run.rates[page] for run in runs], None if page == _MINIMAL else 5
        yield Figure(f"The {page}, a second", rates, ratio_at_least=target)


def _run(version: Version) -> _Outcome:
    run = _Outcome()
    with installed(version, TEAM) as installation:
        paths, origin = fill(installation), installation.origin
        with installation.serving(), installation.browser(ALICE) as alice:
            cookie = "; ".join(f"{name}={value}" for name, value in alice.cookies.items())
            for page, path in paths.items():
                run.rates[page] = pages_a_second(origin + path, cookie)
        with installation.serving("--no-jobs") as server, installation.browser(ALICE) as alice:
            for page, path in paths.items():
                run.cpu[page], run.held_writes_ratio[page] = _cpu_with_and_without_held_writes(
                    installation, server, alice, path
                )
            unseen = set(re.findall(r"/bugs/\d+", alice.page("/"))) - {paths["bug"]}
            searches = [f"/bugs?q={word}" for word in TEXT.split()]
            run.first_view_cpu["A bug's first view"] = _cpu(server, alice, sorted(unseen))
            run.first_view_cpu["A new search"] = _cpu(server, alice, sorted(set(searches)))
        code = _MINIMAL_APP + (_ON_OUR_WORKERS if version == TODAY else _ON_WAITRESS)
        command = [str(version.python), "-c", code, str(urlsplit(origin).port)]
        with running_server(command, origin, installation.folder) as server:
            run.rates[_MINIMAL] = pages_a_second(f"{origin}/", "")
            with installation.browser() as anyone:
                views = ["/"] * 10 * _VIEWS_PER_ROUND
                run.cpu[_MINIMAL] = median(_cpu(server, anyone, views) for _ in range(_ROUNDS))
    return run


def _cpu_with_and_without_held_writes(
    installation: Installation, server: int, browser: Browser, path: str
) -> tuple[float, float]:
    """Return a view's CPU, and its ratio with held writes. The two take turns."""
    views, plain, ratios = [path] * _VIEWS_PER_ROUND, [], []
    _cpu(server, browser, views)
    for _ in range(_ROUNDS):
        browser.page(path)  # A change of the database empties SQLite's cache of pages.
        plain.append(_cpu(server, browser, views))
        with _held_writes(installation):
            browser.page(path)
            ratios.append(_cpu(server, browser, views) / plain[-1])
    return median(plain), median(ratios)


@contextmanager
def _held_writes(installation: Installation) -> Iterator[None]:
    """Hold copies of a delivered write, for bugs that the pages do not show."""
    url = str(installation.settings["app"]["database_url"])
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    outbox = sa.Table("outbox", sa.MetaData(), autoload_with=engine)
    with engine.begin() as database:
        write = database.execute(outbox.select().filter_by(channel="bugzilla")).mappings().first()
        keys = range(10**6, 10**6 + _HELD_WRITES)
        held = {**write, "state": "held", "finished_at": None}
        rows = [held | {"id": key, "order_key": str(key), "unique_key": str(key)} for key in keys]
        database.execute(outbox.insert(), rows)
    yield
    with engine.begin() as database:
        database.execute(outbox.delete().where(outbox.c.id >= keys.start))


def _cpu(server: int, browser: Browser, paths: Sequence[str]) -> float:
    """Open the paths one after another, and return the server's mean CPU for each."""

    def nanoseconds() -> int:
        folders = (Path(f"/proc/{process}/task") for process in process_tree(server))
        threads = (file for folder in folders for file in folder.glob("*/schedstat"))
        return sum(int(file.read_text().split()[0]) for file in threads)

    before = nanoseconds()
    for path in paths:
        browser.page(path)
    return (nanoseconds() - before) / len(paths) / 1e6


def pages_a_second(url: str, cookie: str) -> float:
    """The clients share the server's cores, so they do no more than count whole responses."""
    parts = urlsplit(url)
    request = f"GET {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\nCookie: {cookie}\r\n\r\n"
    start = time.monotonic() + _WARM_UP_SECONDS

    async def client() -> int:
        reader, writer = await asyncio.open_connection(parts.hostname, parts.port)
        pages = 0
        while time.monotonic() < start + _SECONDS:
            writer.write(request.encode())
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{url} answered {head.splitlines()[0].decode()}.")
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            pages += start <= time.monotonic() < start + _SECONDS
        writer.close()
        return pages

    async def all_clients() -> list[int]:
        return await asyncio.gather(*(client() for _ in range(_CLIENTS)))

    return sum(uvloop.run(all_clients())) / _SECONDS
