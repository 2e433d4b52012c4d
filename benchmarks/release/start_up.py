"""How long commands take that have little to do."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from statistics import median

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import Installation, installed
from benchmarks.release.harness.versions import Version
from tests.support.team import RITA, TAG

_ROUNDS, _BUGS = 5, 20
# With the largest ratio that is allowed.
_COMMANDS = {"--help": 0.25, "queue": 0.5, "queue --json": 0.5, "pool show": None, "sync": None}


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    with ExitStack() as stack:
        installations = [stack.enter_context(installed(version)) for version in versions]
        for installation in installations:
            for number in range(_BUGS):
                installation.sandbox.site.add_bug(
                    product="Core",
                    component="Layout",
                    summary=f"Slow page {number}",
                    whiteboard=TAG,
                    creator=RITA,
                )
            installation.run("sync")
        for command, ratio in _COMMANDS.items():
            # The versions take turns, so that other load slows them alike.
            rounds = [[_seconds(each, command) for each in installations] for _ in range(_ROUNDS)]
            seconds = [median(times) for times in zip(*rounds, strict=True)]
            yield Figure(f"triage {command}, s", seconds, ratio_at_most=ratio)


def _seconds(installation: Installation, command: str) -> float:
    began = time.perf_counter()
    subprocess.run(installation.command(*command.split()), check=True, capture_output=True)
    return time.perf_counter() - began
