"""Reads the output of `go test -bench`, also with `-v` or `-json`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    NUMBER,
    Item,
    build_report,
    build_result,
    damaged_file_error,
    labels_of,
    omission_note,
    parse_number,
)
from triage.toolkit.reports.parsing.duplicate_names import label_by_order
from triage.toolkit.reports.parsing.go_output import (
    LOG_LINE,
    Package,
    find_failures,
    split_packages,
)
from triage.toolkit.reports.parsing.source import ReportSource

FORMAT = "go"

_NAME = r"Benchmark(?![a-z])\S*+"
_SIGNATURE = re.compile(
    rf"""^[ \t]*+(?:
        {_NAME}[ \t]++(?:\d++[ \t]++{NUMBER}[ \t]++\S|---[ ]FAIL:)
      | goos:[ ]\w++$
      | ---[ ]FAIL:[ ]Benchmark
      | FAIL[ \t]++\S++[ \t]++(?:\d[\d.]*+s$|\[(?:build|setup)[ ]failed\])
    ) | "Output":[ ]?"(?:goos:[ ]|Benchmark[A-Z_]|---[ ]FAIL:[ ]|FAIL\\t)""",
    re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(rf"({_NAME})(\s*+)(.*)")
_PROCESSORS = re.compile(r"-\d++$")
_FIGURES = re.compile(rf"\d++((?:\s++{NUMBER}\s++\S++)++)")
_FIGURES_BEGUN = re.compile(r"\d++\s++[-+]?\d")
# Go puts a tab after the number of iterations, which tells its figures from those of a log.
_TABBED = re.compile(rf"\d\t\s*+{NUMBER} \S")
_UNIT = re.compile(r"Unit\s++(\S++)\s.*?better=(higher|lower)")
_SKIPPED = re.compile(r"--- SKIP: (Benchmark\S*+)")
_METRICS = {
    "ns/op": ("time", "ns"),
    "sec/op": ("time", "s"),
    "MB/s": ("throughput", "MB/s"),
    "B/op": ("memory", "B/op"),
    "allocs/op": ("allocations", "allocs/op"),
}


class _Name(NamedTuple):
    text: str = ""
    # How many signs show that Go printed this name, and not a log.
    marks: int = 0


def recognises(source: ReportSource) -> bool:
    return bool(_SIGNATURE.search(source.text))


def read(source: ReportSource) -> Report:
    _check_last_line(source.text.rpartition("\n")[2].strip())
    return build_report(FORMAT, _items(list(split_packages(source.text))))


def _check_last_line(line: str) -> None:
    last = line.rsplit(maxsplit=1)[-1] if _LINE.match(line) else "\n"
    if last.isdigit() or any(unit != last and unit.startswith(last) for unit in _METRICS):
        raise damaged_file_error(line)


def _items(runs: list[Package]) -> Iterator[Item]:
    units = (_UNIT.match(line) for package in runs for line in package.lines)
    better = {found[1]: Better(found[2]) for found in units if found}
    unnamed = []
    for package in runs:
        if package.name:
            yield from _package_items(package, better)
        elif items := list(_package_items(package, better)):
            unnamed.append(items)
    yield from label_by_order(unnamed, "package")


def _package_items(package: Package, better: dict[str, Better]) -> Iterator[Item]:
    labels = labels_of({"package": package.name})
    has_tabs = any(map(_TABBED.search, package.lines))
    # What a benchmark prints comes between its name and its figures.
    running, finished = _Name(), set()
    for line in package.lines:
        name, rest = _name_in(line)
        if skipped := _SKIPPED.search(line):
            yield omission_note(skipped[1], "it was skipped")
        if skipped or "--- FAIL: " in line:
            running = _Name()
        elif LOG_LINE.match(line):
            continue
        elif (benchmark := name.text or running.text) and (
            words := _figures(rest, name, has_tabs=has_tabs)
        ):
            finished.add(benchmark)
            for value, unit in zip(words[::2], words[1::2], strict=True):
                result = _result(benchmark, parse_number(value), unit, labels)
                yield replace(result, better=better.get(unit, result.better))
            running = _Name()
        elif name.marks and _is_damaged(rest, has_tabs=has_tabs):
            raise damaged_file_error(line)
        elif name.text and name.marks >= running.marks and (name.marks or not rest):
            running = name
    failed = list(find_failures(package, finished, running.text))
    if running.marks > 1 and not (failed or package.verdict or package.summary):
        raise damaged_file_error(running.text)
    yield from (Failure(name, reason, labels) for name, reason in failed)


def _name_in(line: str) -> tuple[_Name, str]:
    """Split a line into a possible benchmark name and the rest."""
    found = _LINE.match(line) or _LINE.match(line, _start_of_name(line))
    if not found:
        return _Name(), line.strip()
    text, gap, rest = found.groups()
    marks = (gap not in ("", " ")) + (" \t" in gap) + 2 * bool(_PROCESSORS.search(text))
    is_prose = (text == "Benchmark" or text.endswith((":", ","))) and " \t" not in gap
    return (_Name(), line.strip()) if is_prose else (_Name(text, marks), rest.strip())


def _start_of_name(line: str) -> int:
    """Return where a name starts. It ends at a tab, and may follow output without a newline."""
    head, tab, _ = line.partition("\t")
    word = head.rstrip().rpartition(" ")[2]
    return head.rindex(word) + word.index("Benchmark") if tab and "Benchmark" in word else 0


def _figures(rest: str, name: _Name, *, has_tabs: bool) -> list[str]:
    """Return alternating values and units, or nothing if the line is part of a log."""
    if LOG_LINE.match(rest):
        return []
    if tabbed := _TABBED.search(rest):
        found = _FIGURES.fullmatch(rest) or _FIGURES.fullmatch(rest, tabbed.start())
        is_result = bool(name.text) or "ns/op" in rest or rest[: tabbed.start() + 1].isdigit()
    else:
        found = _FIGURES.fullmatch(rest)
        is_result = bool(name.text) and not has_tabs
        is_result |= "ns/op" in rest and bool(name.marks or not name.text)
    return found[1].split() if found and is_result else []


def _is_damaged(rest: str, *, has_tabs: bool) -> bool:
    begun = _FIGURES_BEGUN.match(rest)
    return bool(begun and ("\t" in begun[0] or not has_tabs))


def _result(name: str, value: float, written: str, labels: dict[str, str]) -> Result:
    # By custom, what stands before a hyphen names the metric, as in `p99-ns/op`.
    timed = re.search(r"-((?:ns|us|ms|sec)(?:/.*)?)$", written)
    metric, unit = _METRICS.get(written, (written, timed[1] if timed else written))
    return build_result(name, metric, unit, samples=[value], labels=labels)
