"""Helpers with which readers build results and reports."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from statistics import median
from typing import Any

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.reports import limits
from triage.toolkit.reports.identity import with_labels
from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.non_finite import Figure, as_float, drop_non_finite
from triage.toolkit.reports.units import conversion, direction
from triage.toolkit.reports.validation import (
    check_count,
    check_length,
    check_numbers,
    describe_metric,
    normalise_name,
)

# The metric of a benchmark whose format names none. It does not depend on the unit, so that a
# change of unit shows as one and starts no new series.
VALUE = "value"
# A number as programs print it, with optional commas between thousands.
NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?(?:[eE][-+]?\d++)?|(?i:nan|inf))"

# What a reader finds. A string is a note.
Item = Result | Failure | str


def build_result(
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
    benchmark = normalise_name(benchmark, "benchmark", limits.MAX_NAME_LENGTH)
    metric = normalise_name(metric, "metric", limits.MAX_METRIC_LENGTH)
    numbers = list(map(as_float, samples))
    if not all(map(math.isfinite, numbers)):
        value = math.nan  # The result is dropped when the report is built.
    elif value is None:
        subject = describe_metric(benchmark, metric)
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


def build_report(format_name: str, items: Iterable[Item], **parts: Any) -> Report:
    taken = list(islice(items, limits.MAX_MEASUREMENTS + 1))
    check_count(len(taken), "measurements", limits.MAX_MEASUREMENTS)
    failures = [
        Failure(normalise_name(item.benchmark, "benchmark"), item.reason, item.labels)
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
    return drop_non_finite(report)


def labels_of(values: Mapping[str, object]) -> dict[str, str]:
    """Convert a tool's parameters to labels, shortening or dropping those that do not fit."""
    plain = (
        (shorten(key, limits.MAX_NAME_LENGTH), shorten(str(value), limits.MAX_NAME_LENGTH))
        for key, value in values.items()
        if isinstance(value, str | int | float)
    )
    return dict(islice(((key, text) for key, text in plain if key and text), limits.MAX_LABELS))


def qualify_name(name: str, labels: Mapping[str, object]) -> str:
    return check_length(with_labels(name, labels), "benchmark", limits.MAX_NAME_LENGTH)


def parse_time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "")
    except ValueError:
        return None


def parse_number(text: str) -> float:
    return float(text.replace(",", ""))


def omission_note(name: str, reason: str) -> str:
    return f"{shorten(name)} is left out: {shorten(reason, 200).rstrip('.')}."


def damaged_file_error(line: str) -> InputError:
    return InputError(f"The file is cut short or damaged at {shorten(line)!r}.")
