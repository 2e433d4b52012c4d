"""Splits the output of `go test` by package, and finds what failed in each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from triage.lib.errors import InputError
from triage.toolkit.reports.parsing.builders import damaged_file_error
from triage.toolkit.reports.parsing.json_documents import document_at

_EVENT_STARTS = ('{"Time":', '{"Action":', '{"ImportPath":')
# It follows a tab if the test binary ended within a line.
_SUMMARY = re.compile(
    r"(?:^|\t)(ok|FAIL)(\s++)(\S++)\s++(?:\d[\d.]*+s\b|\(cached\)|\[(build|setup) failed\])"
)
_HEADER = re.compile(r"(goos|pkg): (\S++)$")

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


@dataclass
class Package:
    """One run of one test binary."""

    # Empty if the file does not say.
    name: str = ""
    # Tabs at their ends are kept, since one follows each benchmark's name.
    lines: list[str] = field(default_factory=list)
    headers: set[str] = field(default_factory=set)
    # PASS or FAIL, which the binary prints once it has run everything.
    verdict: str = ""
    # What `go test` says afterwards: ok, FAIL, or which step failed, build or setup.
    summary: str = ""


def split_packages(text: str) -> Iterator[Package]:
    for name, output in _outputs(text).items():
        for package in _split(output):
            package.name = package.name or name
            yield package


def _outputs(text: str) -> dict[str, str]:
    """Return each package's output. With `-json`, the packages' output is interleaved."""
    plain, summed_up = [], set()
    pieces = defaultdict(list)
    for line in text.split("\n"):
        if not line.lstrip().startswith(_EVENT_STARTS):
            plain.append(line)
            continue
        try:
            event = document_at(line.lstrip(), 0).value
        except json.JSONDecodeError:
            raise damaged_file_error(line) from None
        if "Action" not in event or "ImportPath" in event:
            continue
        name, output = str(event.get("Package", "")), str(event.get("Output", ""))
        pieces[name].append(output)
        if f"FAIL\t{name}" in output:
            summed_up.add(name)
        elif event["Action"] == "fail" and name and "Test" not in event and name not in summed_up:
            pieces[name].append(f"\nFAIL\t{name}\t0s\n")
    outputs = {name: "".join(output) for name, output in pieces.items()}
    return outputs | {"": outputs.get("", "") + "\n".join(plain)}


def _split(output: str) -> Iterator[Package]:
    package = Package()
    for raw in output.split("\n"):
        line = raw.strip()
        header = _HEADER.match(line)
        is_after_the_end = package.verdict and not package.name and line.startswith("Benchmark")
        if is_after_the_end or (header and (header[1] in package.headers or package.verdict)):
            yield package
            package = Package()
        package.lines.append(raw.lstrip())
        if header:
            package.headers.add(header[1])
            package.name = header[2] if header[1] == "pkg" else package.name
        elif line in ("PASS", "FAIL"):
            package.verdict = line
        elif (summary := _SUMMARY.search(line)) and _is_of_go(summary, package):
            package.name = package.name or summary[3]
            package.summary = summary[4] or summary[1]
            yield package
            package = Package()
    yield package


def _is_of_go(summary: re.Match[str], package: Package) -> bool:
    """Reject lookalikes such as "ok connected 5s", but accept a copy that has lost Go's tabs."""
    return summary[2] != " " or "/" in summary[3] or summary[3] == package.name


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
