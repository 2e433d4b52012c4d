"""The memory and time of `triage profile` on folded stacks of 22 MB, in several shapes."""

import gzip
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from benchmarks.release.harness.figures import Figure
from benchmarks.release.harness.installation import process_tree
from benchmarks.release.harness.versions import Version

_BYTES, _MAX_MEGABYTES = 22_000_000, 200

# Returns the stack of the numbered line.
Shape = Callable[[Random, int], list[str]]
_SHAPES: dict[str, Shape] = {
    "Deep stacks": lambda chance, _: [f"f{chance.randrange(500)}" for _ in range(40)],
    "Very deep stacks, gzipped": lambda chance, _: [
        f"fn{chance.randrange(200)}" for _ in range(200)
    ],
    "Distinct names": lambda _, line: [
        f"run_{line}_{depth} (app.py:{depth})" for depth in range(8)
    ],
    "Short lines": lambda chance, _: [f"f{chance.randrange(999)}" for _ in range(3)],
}


class _Run(NamedTuple):
    megabytes: float
    seconds: float
    # The thread's summary, without the functions, whose entries have gained keys.
    result: object


def measure(versions: Sequence[Version]) -> Iterator[Figure]:
    for name, shape in _SHAPES.items():
        with TemporaryDirectory() as folder:
            file = Path(folder, "profile")
            content = "".join(_lines(shape)).encode()
            file.write_bytes(gzip.compress(content, 1) if "gzipped" in name else content)
            runs = [_run(version, file) for version in versions]
        if runs[0].result != runs[-1].result:
            raise RuntimeError(f"{name}: the versions' summaries differ.")
        yield Figure(f"{name}, MB", [run.megabytes for run in runs], at_most=_MAX_MEGABYTES)
        yield Figure(f"{name}, s", [run.seconds for run in runs], ratio_at_most=1)


def _lines(shape: Shape) -> Iterator[str]:
    chance, size, numbers = Random(1), 0, count()
    while size < _BYTES:
        yield (line := f"{';'.join(shape(chance, next(numbers)))} {chance.randint(1, 9)}\n")
        size += len(line)


def _run(version: Version, file: Path) -> _Run:
    """The memory is the sum of the peaks of the command and of its child."""
    peaks: dict[int, int] = {}
    began = time.perf_counter()
    with TemporaryFile() as output:
        with subprocess.Popen([version.command, "profile", file, "--json"], stdout=output) as run:
            while run.poll() is None:
                with suppress(OSError):  # A process has just ended.
                    for each in process_tree(run.pid):
                        status = Path(f"/proc/{each}/status").read_text()
                        if found := re.search(r"VmHWM:\s*(\d+)", status):
                            peaks[each] = int(found[1])
                time.sleep(0.01)
        seconds = time.perf_counter() - began
        if run.returncode:
            raise RuntimeError(f"{version.name} could not read the profile.")
        output.seek(0)
        (thread,) = json.load(output)["threads"]
    del thread["detail"]["functions"]
    return _Run(sum(peaks.values()) * 1024 / 1e6, seconds, thread)
