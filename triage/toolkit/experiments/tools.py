"""The profiling tools: how to start each, and which of its output files hold the costs."""

import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from triage.lib.decoding import Warn
from triage.lib.errors import InputError, WorkError
from triage.toolkit.reports.recording.counters import (
    CACHEGRIND_OPTIONS,
    REPORTING_SIGNALS,
    under_valgrind,
    valgrind_programs,
)
from triage.toolkit.reports.recording.logged_command import run_logged

# Not a round number, so that it does not keep step with a timer of the program's.
_SAMPLES_A_SECOND = 1999


class Tool(ABC):
    name: str
    unit: str
    program: str
    packages: str
    # A warning to show with the results.
    caveat = ""

    @abstractmethod
    def wrap(self, command: Sequence[str], folder: Path) -> list[str]:
        """Return the arguments that profile `command` and its children into `folder`."""

    @abstractmethod
    def profiles(self, folder: Path, timeout: float, warn: Warn) -> list[Path]:
        """Return the output files whose costs add up to the total. Call it after the run."""

    def require(self) -> None:
        if not shutil.which(self.program):
            how = f"Install it: {self.packages}."
            if sys.platform != "linux":
                how = "Use a Linux machine, virtual machine or container that has it."
            raise InputError(f"{self.program} is not installed. {how}")


class _Valgrind(Tool):
    unit = "instructions"
    program = "valgrind"
    packages = "`apt install valgrind` on Debian or Ubuntu, `dnf install valgrind` on Fedora"
    options: tuple[str, ...]

    def wrap(self, command: Sequence[str], folder: Path) -> list[str]:
        return under_valgrind(self.name, self.options, command, folder)

    def profiles(self, folder: Path, timeout: float, warn: Warn) -> list[Path]:
        written = [path for path in folder.glob(f"{self.name}.out.*") if path.stat().st_size]
        ended = {path.name.removeprefix(f"{self.name}.out.") for path in written}
        if valgrind_programs(folder) - ended:
            warn("A process was killed or outlived the benchmark, so its count is missing.")
        return sorted(written)


class Cachegrind(_Valgrind):
    name = "cachegrind"
    options = CACHEGRIND_OPTIONS

    def profiles(self, folder: Path, timeout: float, warn: Warn) -> list[Path]:
        written = super().profiles(folder, timeout, warn)
        if {path.suffix[1:] for path in written} - valgrind_programs(folder):
            warn(
                "The benchmark forks without starting a program, and cachegrind counts the"
                " parent's earlier work again in each fork. --tool callgrind counts it once."
            )
        return written


class Callgrind(_Valgrind):
    name = "callgrind"
    # A dump sets the counts to zero, so a fork inherits none. Recursion keeps one name.
    options = ("--dump-before=fork", "--dump-before=fork@*", "--separate-recs=1")


class Perf(Tool):
    name = program = "perf"
    unit = "samples"
    packages = (
        "`apt install linux-perf` on Debian, `apt install linux-tools-generic` on Ubuntu,"
        " `dnf install perf` on Fedora"
    )
    caveat = (
        f"perf takes {_SAMPLES_A_SECOND:,} samples in a second of processor time, and its counts"
        " differ from run to run. Trust a change that a second run shows too."
    )

    def wrap(self, command: Sequence[str], folder: Path) -> list[str]:
        # With no event named, it takes cycles, or the clock where there is no counter.
        options = ["-g", "-F", str(_SAMPLES_A_SECOND), "--no-buildid-cache"]
        output = ["-o", str(folder / "perf.data")]
        return ["perf", "record", *options, *output, "--", *REPORTING_SIGNALS, *command]

    def profiles(self, folder: Path, timeout: float, warn: Warn) -> list[Path]:
        script = folder / "perf.txt"
        words = ["perf", "script", "--no-inline", "-i", "perf.data"]
        try:
            run_logged(words, folder, folder / "perf-script.log", timeout, result=script)
        except WorkError as error:
            raise WorkError(f"perf could not read its recording. {error}") from error
        return [script] if script.stat().st_size else []


TOOLS: dict[str, Tool] = {tool.name: tool for tool in (Cachegrind(), Callgrind(), Perf())}
