"""Pages a second under the default `triage serve`, with 50 connections of a signed-in member."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

import uvloop

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import Installation, installed, running_server
from benchmarks.release.harness.versions import TODAY, Version
from benchmarks.release.harness.working_team import TEAM, fill
from tests.support.team import ALICE

_CLIENTS = 50
_WARM_UP_SECONDS, _SECONDS = 3, 8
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


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    rates = [_rates(version) for version in versions]
    for page in rates[0]:
        target = None if page == _MINIMAL else 5
        yield Figure(f"The {page}, a second", [each[page] for each in rates], ratio_at_least=target)


def _rates(version: Version) -> dict[str, float]:
    with installed(version, TEAM) as installation:
        paths = fill(installation)
        with installation.serving(), installation.browser(ALICE) as alice:
            cookie = "; ".join(f"{name}={value}" for name, value in alice.cookies.items())
            rates = {
                page: pages_a_second(installation.origin + path, cookie)
                for page, path in paths.items()
            }
        return rates | {_MINIMAL: _minimal_rate(installation)}


def _minimal_rate(installation: Installation) -> float:
    version, url = installation.version, f"{installation.origin}/"
    code = _MINIMAL_APP + (_ON_OUR_WORKERS if version == TODAY else _ON_WAITRESS)
    command = [str(version.python), "-c", code, str(urlsplit(url).port)]
    with running_server(command, url, installation.folder):
        return pages_a_second(url, "")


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
