"""The result of a comparison, stored as `codediff.json`, and the arithmetic on its metrics."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

CODE_SIZE, INSTRUCTIONS, PERF_SCORE = "CodeSize", "Instructions", "PerfScore"

# By metric name. An unavailable metric is absent.
Metrics = dict[str, int | float]
MissedSide = Literal["base", "head", "both"]

METRICS = (CODE_SIZE, INSTRUCTIONS, PERF_SCORE)


class ChangedFunction(Struct, frozen=True):
    # Demangled.
    name: str
    configuration: str
    collection: str
    # Distinguishes local functions that share a name.
    file: str
    # Empty on the side that lacks the function.
    base: Metrics
    head: Metrics


class CollectionTotals(Struct, frozen=True, kw_only=True):
    """The totals of one collection in one configuration."""

    configuration: str
    collection: str
    # How many inputs were compared, and how many of those are the same byte for byte.
    inputs: int
    identical: int
    changed_functions: int
    # Sums over all functions, except those of identical inputs, which are never measured.
    base: Metrics
    head: Metrics
    # Whether PerfScore was estimated by llvm-mca. If so, it covers changed functions only.
    is_estimate: bool = False
    # How many inputs cannot show all their data, such as objdump's text. The notes explain.
    partial: int = 0


class Miss(Struct, frozen=True):
    """An input that could not be compared."""

    configuration: str
    collection: str
    input: str
    side: MissedSide
    reason: str


class ListingExample(Struct, frozen=True):
    """The normalized listings of a changed function.

    A line such as "; 12 equal lines", on both sides, stands for lines that are left out.
    """

    function: ChangedFunction
    base: list[str]
    head: list[str]
    is_cut: bool = False


class CodeDiff(Struct, frozen=True, kw_only=True):
    # Identifies the file format.
    perf_triage_codediff: Literal[1]
    totals: list[CollectionTotals]
    # Largest change first. The list may be truncated, so `totals` may count more.
    functions: list[ChangedFunction]
    misses: list[Miss] = []
    examples: list[ListingExample] = []
    # The base commit and why it was chosen. Empty when two folders were compared.
    baseline: str = ""
    baseline_reason: str = ""
    reproduce: str = ""
    # Remarks for the reader, such as that a tool was missing.
    notes: list[str] = []

    @property
    def any_diffs(self) -> bool:
        return any(each.changed_functions for each in self.totals)

    @property
    def partial_inputs(self) -> int:
        return sum(each.partial for each in self.totals)

    @property
    def is_clean(self) -> bool:
        """Whether there are no diffs and no misses, since a missed input may differ."""
        return not (self.any_diffs or self.misses)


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
