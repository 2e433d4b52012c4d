"""Sums and differences of metrics, and the sort order of changed functions."""

from collections.abc import Iterable

from triage.toolkit.codediff.model import (
    CODE_SIZE,
    INSTRUCTIONS,
    PERF_SCORE,
    ChangedFunction,
    Metrics,
)

METRICS = (CODE_SIZE, INSTRUCTIONS, PERF_SCORE)


def sum_metrics(parts: Iterable[Metrics]) -> Metrics:
    """Sum the metrics that every part has. An empty part means no code, and is ignored."""
    measured = [part for part in parts if part]
    return {
        # Scores have two decimals, so rounding makes the sum independent of the order.
        metric: round(sum(part[metric] for part in measured), 2)
        for metric in METRICS
        if measured and all(metric in part for part in measured)
    }


def with_score(total: Metrics, estimated: Iterable[Metrics]) -> Metrics:
    """Return `total` with the PerfScore of the estimated parts, unless it has no code."""
    return total and total | {PERF_SCORE: sum_metrics(estimated).get(PERF_SCORE, 0)}


def delta(base: Metrics, head: Metrics, metric: str) -> float | None:
    """Return head minus base, or None if a side lacks the metric. No code counts as zero."""
    if not (base or head) or any(side and metric not in side for side in (base, head)):
        return None
    return round(head.get(metric, 0) - base.get(metric, 0), 2)


def largest_first(function: ChangedFunction) -> tuple[object, ...]:
    """Return a sort key without ties, so that sharded and unsharded runs agree."""
    sizes = [-abs(delta(function.base, function.head, metric) or 0) for metric in METRICS[:2]]
    figures = [
        side.get(metric, -1)
        for side in (function.base, function.head)
        for metric in (CODE_SIZE, INSTRUCTIONS)
    ]
    place = function.configuration, function.collection, function.file
    return *sizes, *place, function.name, *figures
