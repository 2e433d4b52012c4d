"""Reads the output of Criterion.rs: an estimate between the bounds of its confidence interval."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    NUMBER,
    Item,
    build_report,
    build_result,
    damaged_file_error,
    parse_number,
)
from triage.toolkit.reports.parsing.cargo_output import Block, items_of
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import SECONDS, conversion, direction
from triage.toolkit.reports.validation import normalise_name

FORMAT = "criterion"

_PADDED = re.compile(r"time: {2,}+\[ *+(?:\d|NaN|inf)")
_SIGNATURE = re.compile(rf"{_PADDED.pattern}|time: \[[\d.]++ \S++ [\d.]++ |: Warming up for \d")
_FIELD = re.compile(r"(?:^|(?<=\s))(time|thrpt):(\s++)(\[.*)")
_AMOUNT = rf"\s*+({NUMBER})\s++([^\s\]]++)"
_INTERVAL = re.compile(rf"\[{_AMOUNT * 3}\s*+\]")
_PROGRESS = re.compile(r"Benchmarking (.*): (?:Warming up for |Collecting \d|Analyzing$)")
# How Criterion's lines begin, and how they end when they are whole.
_BEGUN = re.compile(
    r"^(?:Found \d|Benchmarking |change:|thrpt:|\d++ \(\d)|  t(?:i|im|ime)?$| time:$"
)
_ENDED = re.compile(r"(?:\]|\d\)|measurements \(.{1,9}\)|mild|severe)$")
# What a log may put between a long name and the figures.
_ASIDE = re.compile(r"^(?:Benchmarking |Warning: )|\b(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\b")
_RATE = re.compile(r"([KMGT])(i?)((?:B|b|elem)/s)")


def recognises(source: ReportSource) -> bool:
    return bool(_SIGNATURE.search(source.text))


def read(source: ReportSource) -> Report:
    last = source.text.rpartition("\n")[2].strip()
    if _BEGUN.search(last) and not _ENDED.search(last):
        raise damaged_file_error(last)
    # A log may put standard error, which announces each benchmark, far from the results.
    names = _Names(dict.fromkeys(m[1].strip() for m in map(_PROGRESS.match, source.lines()) if m))
    is_padded = bool(_PADDED.search(source.text))
    items = list(items_of(source, lambda block: _items(block, names, is_padded=is_padded)))
    accounted = {item.benchmark for item in items if not isinstance(item, str)}
    missing = [
        name for name in names.announced if normalise_name(name, "benchmark") not in accounted
    ]
    if missing and missing[-1] == names.running:
        raise damaged_file_error(f"Benchmarking {names.running}")
    return build_report(FORMAT, [*items, *(Failure(name, "it gave no result") for name in missing)])


@dataclass
class _Names:
    """Tracks the name of the next result, among the other lines that the benchmark prints."""

    announced: dict[str, None]
    running: str = ""
    # The lines since the last result.
    lines: list[str] = field(default_factory=list)

    def take(self, before_figures: str) -> str:
        # A long name stands alone on an earlier line.
        candidates = [before_figures] if before_figures else self.lines[::-1]
        likely = chain(
            (line for line in candidates if line in self.announced),
            (self.running for line in candidates if line.endswith(self.running)),
            (line for line in candidates if not _ASIDE.search(line)),
            candidates,
        )
        name = next(filter(None, likely), "")
        self.lines = []
        if name == self.running or name not in self.announced:
            self.running = ""
        return name


def _items(block: Block, names: _Names, *, is_padded: bool) -> Iterator[Item]:
    name = ""
    for line in block.lines:
        found = _FIELD.search(line)
        if progress := _PROGRESS.match(line):
            names.running = progress[1].strip()
        # Percentages are the change since the last run.
        elif found and "%" not in found[3] and (interval := _interval(found, is_padded=is_padded)):
            if found[1] == "time":
                name = names.take(line[: found.start()].strip())
            yield _result(name, found[1], interval.groups(), block.labels)
        else:
            names.lines.append(line)
    if block.crash and names.running:
        yield Failure(names.running, block.crash, block.labels)
        names.running = ""


def _interval(found: re.Match[str], *, is_padded: bool) -> re.Match[str] | None:
    """Parse an interval. Criterion pads its fields, unlike a log line that contains "time:"."""
    interval = _INTERVAL.match(found[3])
    if len(found[2]) == 1:
        return None if is_padded and found[1] == "time" else interval
    if not interval:
        raise damaged_file_error(found.string)
    return interval


def _result(name: str, kind: str, words: tuple[str, ...], labels: dict[str, str]) -> Result:
    (low, _), (value, unit), (high, _) = map(_to_base_unit, words[::2], words[1::2])
    metric = "throughput" if kind == "thrpt" else "time" if unit == SECONDS else unit
    # Whatever stands in for time, such as cycles or cycles per byte, is a cost.
    better = direction(unit) or Better.LOWER
    spread = abs(high - low) / 2
    return build_result(name, metric, unit, value, spread=spread, better=better, labels=labels)


def _to_base_unit(value: str, unit: str) -> tuple[float, str]:
    """Convert to the base unit, since Criterion may choose another prefix in the next run."""
    if rate := _RATE.fullmatch(unit):
        factor = (1024 if rate[2] else 1000) ** ("KMGT".index(rate[1]) + 1)
        return parse_number(value) * factor, rate[3]
    convert = conversion(unit)
    return convert(parse_number(value)), convert.unit
