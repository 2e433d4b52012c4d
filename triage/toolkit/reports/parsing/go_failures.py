"""Finds the failures in one package's output of `go test`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from triage.lib.errors import InputError
from triage.toolkit.reports.parsing.go_packages import Package

# As `b.Log` and `b.Fatal` begin a line.
LOG_LINE = re.compile(r"[\w./-]{1,200}\.go:\d++: ")

_FAILED = re.compile(r"--- FAIL: (\S++)")
# The first pattern that matches gives the cause.
_ENDINGS = {
    re.compile(pattern, re.MULTILINE): reason
    for pattern, reason in {
        r"panic: test timed out|^\*\*\* Test killed": "it timed out",
        r"(?:^|\t)panic: ": "it panicked",
        r"(?:^|\t)fatal error: (.++)": r"it crashed: \1",
        r"(?:^|\t)signal: (.++)": r"it was ended by a signal (\1)",
        r"(?:^|\t)exit status (\d++)": r"it exited with status \1",
    }.items()
}
_CRASHED = re.compile(r"^goroutine \d++ .*\]:|(?:^|\t)(?:signal: |exit status \d)", re.MULTILINE)
_FRAME = re.compile(r"^\S*?\.(Benchmark\w*+)[.(]", re.MULTILINE)


def find_failures(package: Package, finished: set[str], running: str) -> Iterator[tuple[str, str]]:
    """Yield names and reasons, with an empty name if the package's run stopped early.

    `finished` are the benchmarks with results, and `running` was begun and has none.
    """
    names = _failed_names(package.lines)
    benchmarks = [name for name in names if name.startswith("Benchmark")]
    yield from ((name, "it failed") for name in benchmarks)
    text = "\n".join(package.lines)
    if package.summary in ("build", "setup"):
        yield "", f"its {package.summary} failed"
    elif tests := [name for name in names if not name.startswith("Benchmark")]:
        yield "", f"its test {tests[0]} failed"
    elif package.verdict:
        has_failed = package.summary == "FAIL" or (package.verdict == "FAIL" and finished)
        if has_failed and not (benchmarks and package.verdict == "FAIL"):
            yield "", _cause(text)
    elif _has_crashed(package, text, finished, running):
        reason = _cause(text)
        if name := running or _name_in_stack(text, finished):
            yield name, reason
        yield "", reason
    elif "goos" in package.headers and not package.summary:
        raise InputError("The file is cut short: go test ends with PASS or FAIL, and it does not.")


def _failed_names(lines: list[str]) -> list[str]:
    """Return the failed names, except a parent that only repeats a sub-benchmark's failure."""
    names, parents = [], set[str]()
    for line, following in pairwise([*lines, ""]):
        if found := _FAILED.search(line):
            if found[1] not in parents or LOG_LINE.match(following):
                names.append(found[1])
            parents.add(found[1].rpartition("/")[0])
    return names


def _has_crashed(package: Package, text: str, finished: set[str], running: str) -> bool:
    if package.summary:
        return package.summary == "FAIL" or bool(running and package.headers)
    return bool((package.headers or finished or running) and _CRASHED.search(text))


def _cause(text: str) -> str:
    for pattern, reason in _ENDINGS.items():
        if found := pattern.search(text):
            return found.expand(reason)
    return "it ended early"


def _name_in_stack(text: str, finished: set[str]) -> str:
    """Return the benchmark in a stack trace, unless one of its sub-benchmarks has finished."""
    found = _FRAME.search(text)
    functions = {re.split("[/-]", name)[0] for name in finished}
    return found[1] if found and found[1] not in functions else ""
