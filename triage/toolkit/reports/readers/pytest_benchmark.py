"""Reads pytest-benchmark's `--benchmark-json` and `--benchmark-save`."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from triage.lib.text import shorten
from triage.toolkit.reports import limits
from triage.toolkit.reports.model import Failure, ProfileStep, Report, SelfProfile
from triage.toolkit.reports.parsing.builders import (
    Item,
    build_report,
    build_result,
    labels_of,
    omission_note,
    parse_time,
)
from triage.toolkit.reports.parsing.duplicate_names import number_each
from triage.toolkit.reports.parsing.non_finite import Figure, as_float
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import SECONDS

FORMAT = "pytest-benchmark"

# A line of pytest's summary. An error while collecting names a file alone.
_FAILED = re.compile(r"(?:FAILED|ERROR) (\S+?\.py(::[^\s\[]++(?:\[.*?\])?)?)(?: - |$)")
_STOPPED = re.compile(r"!{3,}+ (?:stopping after|Interrupted|KeyboardInterrupt)")


class _Stats(Struct):
    mean: Figure
    stddev: Figure = None
    # People shorten this long list, and leave a remark in it.
    data: list[float | str] = []

    @property
    def samples(self) -> list[float]:
        numbers = [value for value in self.data if not isinstance(value, str)]
        return numbers if len(numbers) == len(self.data) else []


class _Function(Struct):
    function_name: str
    tottime: float
    ncalls: int | str | None = None


class _Benchmark(Struct):
    name: str
    stats: _Stats | None = None
    has_error: bool = False
    fullname: str = ""
    group: str | int | float | None = None
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] = {}
    cprofile: list[_Function] = []

    @property
    def title(self) -> str:
        return self.fullname or self.name


class _File(Struct):
    benchmarks: list[_Benchmark]
    commit_info: dict[str, Any] = {}
    datetime: str | None = None


def recognises(source: ReportSource) -> bool:
    is_document = source.has("machine_info", "benchmarks")
    return is_document or source.first_has("stats", under="benchmarks") or FORMAT in source.formats


def read(source: ReportSource) -> Report:
    if source.document is None:
        return build_report(FORMAT, _failures_in_log(source))
    file = msgspec.convert(source.document, _File)
    commit = str(file.commit_info.get("id"))
    return build_report(
        FORMAT,
        number_each(map(_items, file.benchmarks)),
        measured_at=parse_time(file.datetime),
        commit=commit if re.fullmatch("[0-9a-f]{7,64}", commit) else None,
        self_profiles=[
            SelfProfile(benchmark.title, list(map(_step, benchmark.cprofile)))
            for benchmark in file.benchmarks
            if benchmark.cprofile
        ],
    )


def _failures_in_log(source: ReportSource) -> Iterator[Failure]:
    """Yield failures from the log: the JSON omits a benchmark that raised, and hides a failure."""
    for line in source.lines():
        if found := _FAILED.match(line):
            yield Failure(found[1], "it failed") if found[2] else Failure("", f"{found[1]} failed")
        elif _STOPPED.match(line):
            yield Failure("", "pytest stopped early")


def _items(benchmark: _Benchmark) -> Iterator[Item]:
    name, stats = benchmark.title, benchmark.stats
    words = {key: value for key, value in benchmark.extra_info.items() if isinstance(value, str)}
    labels = labels_of({"group": benchmark.group, **(benchmark.params or {}), **words})
    if benchmark.has_error or not stats:
        yield Failure(name, "it failed", labels)
    if not stats:
        return
    mean, samples = as_float(stats.mean), stats.samples
    spread = None if samples else stats.stddev
    yield build_result(name, "time", SECONDS, mean, samples=samples, spread=spread, labels=labels)
    if stats.data and not samples:
        yield omission_note(f"The list of samples of {name}", "it has text in it")


def _step(function: _Function) -> ProfileStep:
    calls = function.ncalls if isinstance(function.ncalls, int) else None
    return ProfileStep(
        shorten(function.function_name, limits.MAX_NAME_LENGTH), function.tottime, calls
    )
