"""Reads the JSON of pyperf and pyperformance, in which shared metadata moves up a level."""

import math
import re
from collections.abc import Iterator
from statistics import fmean

import msgspec
from msgspec import Struct, field

from triage.toolkit.reports.model import Failure, Report
from triage.toolkit.reports.parsing.builders import (
    VALUE,
    Item,
    build_report,
    build_result,
    labels_of,
    omission_note,
)
from triage.toolkit.reports.parsing.non_finite import Figure, as_float
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import SECONDS
from triage.toolkit.reports.validation import check_numbers, describe_metric

FORMAT = "pyperf"

_METRICS = {"second": ("time", SECONDS), "byte": ("memory", "B"), "integer": ("count", "")}
# The first is pyperformance, which goes on. The second is pyperf, which stops.
_FAILED = re.compile(
    r"^ERROR: Benchmark (\S++) (?:failed|timed out)"
    r"|^RuntimeError: .* failed with exit code|^ERROR: Timed out after",
    re.MULTILINE,
)


class _Metadata(Struct):
    name: str = ""
    unit: str = ""
    tags: list[str] = []
    commit_id: str | None = None


class _Run(Struct):
    metadata: _Metadata = field(default_factory=_Metadata)
    values: list[Figure] = []
    samples: list[Figure] = []  # Their name before version 0.9.6, like `common_metadata`.


class _Benchmark(Struct):
    runs: list[_Run]
    metadata: _Metadata | None = None
    common_metadata: _Metadata | None = None


class _File(Struct):
    benchmarks: list[_Benchmark]
    metadata: _Metadata | None = None


def recognises(source: ReportSource) -> bool:
    return source.first_has("runs", under="benchmarks") or FORMAT in source.formats


def read(source: ReportSource) -> Report:
    if source.document is None:
        names = (found[1] or "" for found in _FAILED.finditer(source.text))
        reasons = {True: "it failed", False: "a benchmark failed"}
        return build_report(FORMAT, (Failure(name, reasons[bool(name)]) for name in names))
    file = msgspec.convert(source.document, _File)
    commit = file.metadata.commit_id if file.metadata else None
    return build_report(FORMAT, _items(file), commit=commit)


def _items(file: _File) -> Iterator[Item]:
    for benchmark in file.benchmarks:
        of_runs = [run.metadata for run in benchmark.runs[:1]]
        nearest_first = [*of_runs, benchmark.metadata, benchmark.common_metadata, file.metadata]
        levels = [level for level in nearest_first if level]
        name = next((level.name for level in levels if level.name), "")
        kind = next((level.unit for level in levels if level.unit), "second")
        tags = next((level.tags for level in levels if level.tags), [])
        metric, unit = _METRICS.get(kind, (VALUE, kind))
        if samples := [as_float(v) for run in benchmark.runs for v in run.values or run.samples]:
            check_numbers(filter(math.isfinite, samples), describe_metric(name, metric))
            labels = labels_of({"tags": " ".join(tags)})
            mean = fmean(samples) if all(map(math.isfinite, samples)) else math.nan
            yield build_result(name, metric, unit, mean, samples=samples, labels=labels)
        else:
            yield omission_note(name, "it was only calibrated")
