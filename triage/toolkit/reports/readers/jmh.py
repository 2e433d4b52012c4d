"""Reads JMH's `-rf json`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    Item,
    build_report,
    build_result,
    labels_of,
    qualify_name,
)
from triage.toolkit.reports.parsing.duplicate_names import number_duplicates
from triage.toolkit.reports.parsing.non_finite import Figure, as_float, non_finite_failure
from triage.toolkit.reports.parsing.source import ReportSource

FORMAT = "jmh"

_METRICS = {
    "thrpt": "throughput",
    "avgt": "time",
    "sample": "sample_time",
    "ss": "single_shot_time",
}
_FAILED = re.compile(r"<failure[:>]|<forked VM failed with exit code")
_PARAMETER = re.compile(r"(?:^|, )(\w++) = ")


class _Metric(Struct, rename="camel"):
    score: Figure
    score_unit: str = ""
    score_error: Figure = None
    # By fork and iteration.
    raw_data: list[list[Figure]] = []
    raw_data_histogram: list[list[list[tuple[float, float]]]] = []


class _Benchmark(Struct, rename="camel"):
    benchmark: str
    primary_metric: _Metric
    mode: str = ""
    threads: int | None = None
    forks: int = 0
    measurement_iterations: int = 0
    jdk_version: str = ""
    jvm_args: list[str] = []
    params: dict[str, Any] | None = None
    secondary_metrics: dict[str, _Metric] = {}


def recognises(source: ReportSource) -> bool:
    return source.first_has("primaryMetric") or FORMAT in source.formats


def read(source: ReportSource) -> Report:
    if source.document is None:
        return build_report(FORMAT, _failures_in_log(source))
    benchmarks = msgspec.convert(source.document, list[_Benchmark])
    modes = defaultdict(set)
    for benchmark in benchmarks:
        modes[benchmark.benchmark].add(benchmark.mode)
    # A benchmark has an entry for each mode. A second of one mode is a namesake.
    entries, seen = [], Counter[object]()
    for each in benchmarks:
        key = (each.benchmark, each.mode, frozenset(_labels(each).items()))
        seen[key] += 1
        entries.append((seen[key], _items(each, len(modes[each.benchmark]) > 1)))
    return build_report(FORMAT, number_duplicates(entries))


def _failures_in_log(source: ReportSource) -> Iterator[Failure]:
    """Yield failures from the log: the JSON omits a benchmark that failed before any result."""
    name, params = "", dict[str, str]()
    for line in source.lines():
        if line.startswith("# Benchmark: "):
            name, params = line.removeprefix("# Benchmark: "), {}
        elif line.startswith("# Parameters: ("):
            parts = _PARAMETER.split(line.removeprefix("# Parameters: (").removesuffix(")"))
            params = labels_of(dict(zip(parts[1::2], parts[2::2], strict=True)))
        elif _FAILED.search(line):
            yield Failure(qualify_name(name, params), "it failed", params)


def _labels(benchmark: _Benchmark) -> dict[str, str]:
    # Other arguments are often paths of one machine, or secrets.
    tuning = (word for word in benchmark.jvm_args if word.startswith("-X"))
    jvm = " ".join([benchmark.jdk_version, *tuning])
    return labels_of({"threads": benchmark.threads, **(benchmark.params or {}), "jvm": jvm})


def _items(benchmark: _Benchmark, has_other_modes: bool) -> Iterator[Item]:
    name = qualify_name(benchmark.benchmark, labels_of(benchmark.params or {}))
    mode, labels = benchmark.mode, _labels(benchmark)
    primary = _result(name, _METRICS.get(mode, mode or "score"), benchmark.primary_metric, labels)
    yield primary if math.isfinite(primary.value) else non_finite_failure(primary)
    ran = sum(map(len, benchmark.primary_metric.raw_data))
    if 0 < ran < max(benchmark.forks, 1) * benchmark.measurement_iterations:
        yield Failure(name, "some of its forks or iterations did not finish", labels)
    for key, metric in benchmark.secondary_metrics.items():
        title = key.replace("·", " ").strip() + (f" ({mode})" if has_other_modes else "")
        result = _result(name, title, metric, labels)
        # A profiler's rate, such as that of allocation, also rises when the code gets faster.
        is_neutral = result.better is Better.HIGHER and result.unit != primary.unit
        yield replace(result, better=None) if is_neutral else result


def _result(name: str, title: str, metric: _Metric, labels: dict[str, str]) -> Result:
    samples = [value for fork in metric.raw_data for value in fork] or [
        sum(value * count for value, count in iteration) / total
        for fork in metric.raw_data_histogram
        for iteration in fork
        if (total := sum(count for _, count in iteration))
    ]
    spread = None if samples else metric.score_error
    unit, score = metric.score_unit, as_float(metric.score)
    return build_result(name, title, unit, score, samples=samples, spread=spread, labels=labels)
