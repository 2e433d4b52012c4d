"""Helpers with which readers build results and reports."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from statistics import median
from typing import Any

from triage.lib.errors import InputError
from triage.lib.text import shortened
from triage.toolkit.reports import limits
from triage.toolkit.reports.checks import (
    check_count,
    check_length,
    check_numbers,
    subject_of,
    tidied,
)
from triage.toolkit.reports.identity import with_labels
from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing._finite import Figure, as_float, finite_only
from triage.toolkit.reports.units import conversion, direction

# The metric of a benchmark whose format names none. It does not depend on the unit, so that a
# change of unit shows as one and starts no new series.
VALUE = "value"
# A number as programs print it, with optional commas between thousands.
NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?(?:[eE][-+]?\d++)?|(?i:nan|inf))"

# What a reader finds. A string is a note.
Item = Result | Failure | str


def measured(
    benchmark: str,
    metric: str,
    unit: str,
    value: Figure = None,
    *,
    samples: Sequence[Figure] = (),
    spread: Figure = None,
    better: Better | None = None,
    labels: dict[str, str] | None = None,
) -> Result:
    """Build a result, with times in seconds. The value defaults to the samples' median."""
    # Normalise now, so that repeats are found and no long name is copied into many results.
    benchmark = tidied(benchmark, "benchmark", limits.MAX_NAME_LENGTH)
    metric = tidied(metric, "metric", limits.MAX_METRIC_LENGTH)
    numbers = list(map(as_float, samples))
    if not all(map(math.isfinite, numbers)):
        value = math.nan  # The result is dropped when the report is built.
    elif value is None:
        subject = subject_of(benchmark, metric)
        if not numbers:
            raise InputError(f"{subject} has neither a value nor samples.")
        check_numbers(numbers, subject)
        value = median(numbers)
    convert = conversion(check_length(unit, "unit", limits.MAX_UNIT_LENGTH))
    return Result(
        benchmark,
        metric,
        convert.unit,
        convert(float(value)),
        better or direction(unit),
        tuple(numbers if convert.factor == 1 else map(convert, numbers)),
        None if spread is None else convert(float(spread)),
        labels or {},
    )


def report_of(format_name: str, items: Iterable[Item], **parts: Any) -> Report:
    taken = list(islice(items, limits.MAX_MEASUREMENTS + 1))
    check_count(len(taken), "measurements", limits.MAX_MEASUREMENTS)
    failures = [
        Failure(tidied(item.benchmark, "benchmark"), item.reason, item.labels)
        for item in taken
        if isinstance(item, Failure)
    ]
    report = Report(
        perf_triage_report=1,
        format=format_name,
        results=[item for item in taken if isinstance(item, Result)],
        failures=failures,
        notes=[item for item in taken if isinstance(item, str)],
        **parts,
    )
    return finite_only(report)


def labels_of(values: Mapping[str, object]) -> dict[str, str]:
    """Convert a tool's parameters to labels, shortening or dropping those that do not fit."""
    plain = (
        (shortened(key, limits.MAX_NAME_LENGTH), shortened(str(value), limits.MAX_NAME_LENGTH))
        for key, value in values.items()
        if isinstance(value, str | int | float)
    )
    return dict(islice(((key, text) for key, text in plain if key and text), limits.MAX_LABELS))


def qualified(name: str, labels: Mapping[str, object]) -> str:
    return check_length(with_labels(name, labels), "benchmark", limits.MAX_NAME_LENGTH)


def moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "")
    except ValueError:
        return None


def number(text: str) -> float:
    return float(text.replace(",", ""))


def left_out(name: str, reason: str) -> str:
    return f"{shortened(name)} is left out: {shortened(reason, 200).rstrip('.')}."


def broken(line: str) -> InputError:
    return InputError(f"The file is cut short or damaged at {shortened(line)!r}.")
