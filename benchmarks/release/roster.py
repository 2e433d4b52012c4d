"""Importing a roster of 5,000 members, by the command, the API and the page."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import ROSTER, Browser, Row, installed
from benchmarks.release.harness.versions import Version
from tests.support.team import CORY

MEMBERS = 5000

_COMPONENTS = ("Core::Layout", "Core::Graphics; Core::DOM*", "")
_UNCHANGED = "The command, with nothing to change"


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    results = [dict(_steps(version)) for version in versions]
    for name in results[0]:
        ratio = None if name == _UNCHANGED else 0.2
        yield Figure(f"{name}, s", [result[name] for result in results], ratio_at_most=ratio)


def _steps(version: Version) -> Iterator[tuple[str, float]]:
    with installed(version) as installation:
        file = installation.write_roster(_rows())
        for name in ("The command, a first import", _UNCHANGED):
            yield name, _seconds(installation.run, "pool", "import", file)
        token = installation.run("token", "create", CORY)
        with (
            installation.serving("--no-jobs"),
            installation.program(token) as program,
            installation.browser(CORY) as browser,
        ):
            yield "The API, changing everyone", _seconds(_post, program, _with_capacity(file, 7))
            content = _with_capacity(file, 8)
            yield "The page, previewing and changing everyone", _seconds(_upload, browser, content)


def _rows() -> list[Row]:
    others = (
        {
            "name": f"Member {number}",
            "email": f"member{number}@team{number % 50}.example.org",
            "role": "profiler",
            "components": _COMPONENTS[number % len(_COMPONENTS)],
            "capacity": 6,
        }
        for number in range(MEMBERS - len(ROSTER))
    )
    return [*ROSTER, *others]


def _with_capacity(file: Path, capacity: int) -> bytes:
    return file.read_bytes().replace(b",profiler,6,", b",profiler,%d," % capacity)


def _post(program: Browser, content: bytes) -> None:
    changes = program.post("/roster", data=content).json()["changes"]
    if len(changes) != MEMBERS - len(ROSTER):
        raise RuntimeError(f"The import made {len(changes)} changes.")


def _upload(browser: Browser, content: bytes) -> None:
    page = browser.page(path := "/pool/import")
    for file, status in ((("roster.csv", content), 200), (("", b""), 302)):
        fields = re.findall(r'name="(csrf_token|form_key|seen|content)"[^>]* value="([^"]*)"', page)
        answer = browser.post(path, data=dict(fields), files={"file": file}, allow_redirects=False)
        if answer.status_code != status:
            raise RuntimeError(f"{path} answered {answer.status_code}.")
        page = answer.text


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began
