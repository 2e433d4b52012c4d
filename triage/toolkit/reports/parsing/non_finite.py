"""Removes NaN and infinite values from a report."""

import math
from typing import Literal, get_args

from msgspec.structs import replace

from triage.lib.sequences import group_by
from triage.lib.text import shorten
from triage.toolkit.reports.model import EventLog, Failure, Report, Result
from triage.toolkit.reports.units import SECONDS, conversion, direction
from triage.toolkit.reports.validation import describe_metric

# A number in JSON, which has no NaN: Java writes it as a string, and JavaScript and Rust as null.
_Word = Literal[
    "NaN", "nan", "-NaN", "-nan", "Infinity", "+Infinity", "-Infinity",
    "INF", "+INF", "-INF", "Inf", "+Inf", "-Inf", "inf", "+inf", "-inf",
]  # fmt: skip
Figure = float | _Word | None
NOT_FINITE_WORDS = get_args(_Word)

_USUAL_MAIN_METRICS = ("time", "real_time", "wall_time", "value")


def as_float(figure: Figure) -> float:
    return math.nan if figure is None else float(figure)


def non_finite_failure(result: Result) -> Failure:
    return Failure(result.benchmark, f"its {result.metric} is not a finite number", result.labels)


def drop_non_finite(report: Report) -> Report:
    """Drop values that are not finite: a counter with a note, a main metric as a failure."""
    notes, failures = list(report.notes), list(report.failures)
    results = [_with_finite_spread(result, notes) for result in report.results]
    if not all(math.isfinite(result.value) for result in results):
        dropped = set()
        for key, own in group_by(results, _key).items():
            main = _main_metric(own)
            for result in (result for result in own if not math.isfinite(result.value)):
                dropped.add((key, result.metric))
                if result.metric == main:
                    failures.append(non_finite_failure(result))
                else:
                    subject = describe_metric(result.benchmark, result.metric)
                    notes.append(f"{subject} is left out: it is not finite.")
        # Drop its finite repeats too, whose median would hide an infinite one.
        results = [result for result in results if (_key(result), result.metric) not in dropped]
    logs = [_finite_log(log, notes) for log in report.logs]
    return replace(report, results=results, failures=failures, logs=logs, notes=notes)


def _key(result: Result) -> object:
    return result.benchmark, frozenset(result.labels.items())


def _main_metric(results: list[Result]) -> str:
    """Return the benchmark's time metric, or else its first time or rate, or else any metric."""
    candidates = [
        *(result for result in results if result.metric.lower() in _USUAL_MAIN_METRICS),
        *(result for result in results if _is_time_or_rate(result.unit)),
    ]
    if candidates:
        return candidates[0].metric
    spoiled = {result.metric for result in results if not math.isfinite(result.value)}
    return next((r.metric for r in results if r.metric not in spoiled), results[0].metric)


def _is_time_or_rate(unit: str) -> bool:
    return conversion(unit).unit == SECONDS or direction(unit) == "higher"


def _with_finite_spread(result: Result, notes: list[str]) -> Result:
    if result.spread is None or math.isfinite(result.spread):
        return result
    if math.isfinite(result.value):
        subject = describe_metric(result.benchmark, result.metric)
        notes.append(f"The spread of {subject} is left out: it is not finite.")
    return replace(result, spread=None)


def _finite_log(log: EventLog, notes: list[str]) -> EventLog:
    entries = [e for e in log.entries if not isinstance(e.value, float) or math.isfinite(e.value)]
    if len(entries) < len(log.entries):
        name = shorten(log.benchmark)
        notes.append(f"Some entries of the log of {name!r} are left out: they are not finite.")
    return EventLog(log.benchmark, entries)
