"""Reads Google Benchmark's JSON: a row for each repetition, and one for each aggregate."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.reports.model import Failure, Report
from triage.toolkit.reports.parsing.builders import (
    Item,
    build_report,
    build_result,
    labels_of,
    omission_note,
    parse_time,
)
from triage.toolkit.reports.parsing.duplicate_names import number_each
from triage.toolkit.reports.parsing.non_finite import NOT_FINITE_WORDS, as_float
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import SECONDS, conversion

FORMAT = "google-benchmark"

_TIMES = ("real_time", "cpu_time")
_UNITS = {
    "bytes_per_second": "B/s",
    "items_per_second": "items/s",
    "allocs_per_iter": "allocs",
    "max_bytes_used": "B",
    "total_allocated_bytes": "B",
    "net_heap_growth": "B",
}
_NO_FIGURES = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations", "name", "run_name", "label"),
}


class _Row(Struct):
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    time_unit: str = "ns"
    label: str = ""
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""
    family_index: int = 0
    per_family_instance_index: int = 0


class _Context(Struct):
    date: str | None = None


class _File(Struct):
    benchmarks: list[_Row]
    context: _Context | None = None


# Each row with its figures, under the name of its aggregate, or under "" for a repetition.
_Rows = dict[str, list[tuple[_Row, dict[str, float]]]]
_UNFINISHED = "failed or skipped"


def recognises(source: ReportSource) -> bool:
    return source.has("context", "benchmarks") or source.first_has("real_time", under="benchmarks")


def read(source: ReportSource) -> Report:
    file = msgspec.convert(source.document, _File)
    # Two benchmarks may be registered under one name.
    runs: dict[tuple[str, int, int], _Rows] = defaultdict(lambda: defaultdict(list))
    for row, fields in zip(file.benchmarks, source.document["benchmarks"], strict=True):
        name, aggregate = _identity(row)
        key = (name, row.family_index, row.per_family_instance_index)
        if row.error_occurred or row.skipped:
            runs[key][_UNFINISHED].append((row, {}))
        elif "real_time" in (figures := _figures(row, fields)):
            runs[key][aggregate].append((row, figures))
        elif "big_o" not in fields and "rms" not in fields:
            raise InputError(f"The benchmark {shorten(name)!r} has no real_time.")
    # Old versions wrote the local time without its zone.
    began = parse_time(file.context.date) if file.context else None
    items = number_each(_items(name, rows) for (name, _, _), rows in runs.items())
    return build_report(FORMAT, items, measured_at=began if began and began.tzinfo else None)


def _identity(row: _Row) -> tuple[str, str]:
    if row.run_name:
        return row.run_name, row.aggregate_name
    name, _, suffix = row.name.rpartition("_")
    is_aggregate = name and row.run_type != "iteration" and suffix in ("mean", "median", "stddev")
    return (name, suffix) if is_aggregate else (row.name, "")


def _figures(row: _Row, fields: dict[str, Any]) -> dict[str, float]:
    """Return the row's numbers, with times in seconds, since each row has its own unit."""
    numbers = {
        key: value if type(value) in (int, float) else as_float(value)
        for key, value in fields.items()
        if key not in _NO_FIGURES
        and (type(value) in (int, float) or value is None or value in NOT_FINITE_WORDS)
    }
    convert = conversion(row.time_unit)
    if convert.unit != SECONDS and "real_time" in numbers:
        raise InputError(f"The time unit of {shorten(row.name)!r} is unknown.")
    figures = msgspec.convert(numbers, dict[str, float])
    return {key: convert(value) if key in _TIMES else value for key, value in figures.items()}


def _items(name: str, rows: _Rows) -> Iterator[Item]:
    central = rows["mean"] or rows["median"]
    for row, _ in rows[_UNFINISHED]:
        if row.error_occurred:
            reason = f"it reported an error: {row.error_message}".removesuffix(": ")
            yield Failure(name, reason, labels_of({"label": (rows[""] or [(row, {})])[0][0].label}))
        else:
            subject = f"A run of {name}" if rows[""] else name
            yield omission_note(subject, row.skip_message or "it was skipped")
    if rows[""] or central:
        yield from _results(name, rows, central)
    elif not rows[_UNFINISHED]:
        yield omission_note(name, "it has no repetition, mean or median")


def _results(
    name: str, rows: _Rows, central: list[tuple[_Row, dict[str, float]]]
) -> Iterator[Item]:
    # Old versions number no families, and give two means for two benchmarks of one name.
    is_summed_up = len(central) == 1
    repetitions = [] if is_summed_up and not rows[""] else rows[""] or central
    first, figures = (repetitions or central)[0]
    samples: dict[str, list[float]] = defaultdict(list)
    for _, repetition in repetitions:
        for metric, value in repetition.items():
            samples[metric].append(value)
    values = central[0][1] if is_summed_up else {}
    spreads = rows["stddev"][0][1] if rows["stddev"] and not repetitions else {}
    labels = labels_of({"label": first.label})
    for metric in samples or figures:
        yield build_result(
            name,
            metric,
            SECONDS if metric in _TIMES else _UNITS.get(metric, ""),
            values.get(metric),
            samples=samples.get(metric, ()),
            spread=spreads.get(metric),
            labels=labels,
        )
