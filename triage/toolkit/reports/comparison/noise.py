"""Estimates how far a metric varies between runs of the same code. See docs/significance.md."""

import math
from collections.abc import Sequence
from statistics import fmean, median, quantiles
from typing import NamedTuple

from triage.toolkit.reports.comparison.model import NoiseBasis
from triage.toolkit.reports.metric_kinds import is_steady_count
from triage.toolkit.reports.model import Result
from triage.toolkit.reports.units import SECONDS

HISTORY_POINTS = 100
ENOUGH_HISTORY = 20
ENOUGH_HISTORY_WITHOUT_SAMPLES = 8
# The standard deviation of a difference when nothing is known: 4% in each run.
ASSUMED_ERROR = 0.04 * math.sqrt(2)
# The same for a count that hardly varies: 0.25% in each run, as for instructions on real hardware.
COUNT_ERROR = 0.0025 * math.sqrt(2)

# The variation between two processes, which the samples of neither show: 1.5% in each.
_PROCESS_ERROR = 0.015 * math.sqrt(2)
# Keeps the margins finite beside a value that is all but zero.
_LARGEST_SPREAD = 1e9
# More samples than these are taken to be the iterations of one process.
_MAX_RUNS = 100
# Samples in a row share the machine's state, so more than these add no certainty.
_MAX_INDEPENDENT = 30
# Fewer equal times than these show a coarse clock, and not an exact result.
_MIN_EQUAL_TIMES = 5
# Beyond the middle halves of both sides, in multiples of their span.
_NEAR_FENCE, _FAR_FENCE = 0.5, 1.0
_MIN_FENCED = 5

# A level is the median of this many commits. An excursion shorter than half of them is noise.
_LEVEL_POINTS = 7
# Real noise has heavier tails than any length of history shows, above all that of single runs.
_HISTORY_DEGREES, _SINGLE_RUN_DEGREES = 12, 5
# The largest excursion is assumed to be at most this many standard deviations.
_EXCURSION_DEVIATIONS = 3.0
# A lone excursion may be a reverted regression, so it is capped at this multiple of the next.
_LONE_EXCURSION = 3.0
# A history is bimodal if each mode has this share, and the gap is this multiple of their noise.
_SMALLEST_MODE, _MODE_GAP = 0.2, 10
# With this many runs of the head, a spike would have to hit them all. A history's spikes are
# ignored if the chance of that is at most `_SPIKE_IN_EVERY_RUN`.
_MIN_RERUNS, _MAX_RERUNS = 3, 5
_SPIKE_IN_EVERY_RUN = 1e-4


class RelativeScale(NamedTuple):
    """Makes changes relative: by logarithms, or by a divisor where a value is not positive."""

    divisor: float | None

    def of(self, values: Sequence[float]) -> list[float]:
        if self.divisor is None:
            return list(map(math.log, values))
        return [value / self.divisor for value in values]

    def moved(self, value: float, distance: float) -> float:
        if self.divisor is None:
            return value * math.exp(min(distance, 100))
        return value + distance * self.divisor


class Spike(NamedTuple):
    """The largest excursion in a history, which has since returned to its level."""

    commits_ago: int
    size: float
    # The standard deviation that the history shows without it.
    error: float


class Edge(NamedTuple):
    """A level beyond which less noise counts than the history has as a whole."""

    # The distance from the base, on the noise's scale.
    distance: float
    error: float


class Noise(NamedTuple):
    """The estimated noise of the difference head - base, on a relative scale."""

    basis: NoiseBasis
    scale: RelativeScale
    # The standard deviation, and its degrees of freedom: infinite if it is assumed.
    error: float
    degrees: float = math.inf
    # The part of the difference that is an accident of the two values: the head's samples or
    # the base's history lie elsewhere.
    offset: float = 0.0
    spike: Spike | None = None
    # The history's largest excursion, or less if it is a lone one.
    excursion: float = 0.0
    # The lower and the upper one.
    edges: tuple[Edge, Edge] | None = None
    is_count: bool = False


class ResultPair(NamedTuple):
    base: Result
    head: Result
    noise: Noise

    @property
    def shift(self) -> float:
        start, end = self.noise.scale.of((self.base.value, self.head.value))
        return end - start - self.noise.offset


def estimate_noise(base: Result, head: Result, history: Sequence[float]) -> Noise:
    has_samples, is_count = _has_useful_samples(base, head), is_steady_count(base)
    if len(history) >= (ENOUGH_HISTORY if has_samples else ENOUGH_HISTORY_WITHOUT_SAMPLES):
        noise = _from_history(base, head, history[-HISTORY_POINTS:])
    elif has_samples:
        noise = _from_samples(base, head, COUNT_ERROR if is_count else _PROCESS_ERROR)
    else:
        noise = _without_samples(base, head, is_count=is_count)
    return noise._replace(is_count=is_count)


def _without_samples(base: Result, head: Result, *, is_count: bool) -> Noise:
    scale = _scale(base, head)
    if spreads := [
        min(each.spread / (scale.divisor or each.value), _LARGEST_SPREAD)
        for each in (base, head)
        if each.spread
    ]:
        # A tool's spread may be a deviation, a range or an interval, of any number of samples.
        process_error = COUNT_ERROR if is_count else _PROCESS_ERROR
        return Noise(NoiseBasis.SAMPLES, scale, math.hypot(spreads[0], spreads[-1], process_error))
    if is_count:
        return Noise(NoiseBasis.COUNT, scale, COUNT_ERROR)
    return Noise(NoiseBasis.NONE, scale, ASSUMED_ERROR)


def _has_useful_samples(base: Result, head: Result) -> bool:
    sides = base.samples, head.samples
    if (most := max(map(len, sides))) < 2:
        return False
    if base.unit != SECONDS or most >= _MIN_EQUAL_TIMES:
        return True
    return any(len(set(samples)) > 1 for samples in sides)


def _scale(base: Result, head: Result, others: Sequence[float] = ()) -> RelativeScale:
    values = base.value, head.value, *others
    if min(values) > 0:
        return RelativeScale(None)
    # The second bound keeps the squares finite.
    divisor = max(abs(base.value) or abs(head.value), 1e-9 * max(map(abs, values)))
    return RelativeScale(divisor or 1.0)


def _from_samples(base: Result, head: Result, process_error: float) -> Noise:
    """Estimate noise as Welch's test does, with near outliers clipped and far ones dropped."""
    sides = [each.samples or (each.value,) for each in (base, head)]
    scale = _scale(base, head, [*sides[0], *sides[1]])
    before, after = _clip_outliers([scale.of(samples) for samples in sides])
    error, degrees = _standard_error(before, after)
    if error and max(len(before), len(after)) > _MAX_RUNS:
        error, degrees = math.hypot(error, process_error), math.inf
    start, end = scale.of((base.value, head.value))
    offset = (end - start) - (fmean(after) - fmean(before))
    return Noise(NoiseBasis.SAMPLES, scale, error, degrees, offset)


def _clip_outliers(sides: list[list[float]]) -> list[list[float]]:
    """Clip or drop outliers. The sides share fences, so a second mode is treated alike in both."""
    edges = [edge for samples in sides for edge in _middle_half(samples)]
    span = max(edges) - min(edges)
    low, high = min(edges) - _NEAR_FENCE * span, max(edges) + _NEAR_FENCE * span
    lowest, highest = min(edges) - _FAR_FENCE * span, max(edges) + _FAR_FENCE * span
    return [
        [low if x < low else min(x, high) for x in samples if lowest <= x <= highest]
        for samples in sides
    ]


def _middle_half(samples: list[float]) -> tuple[float, float]:
    """Return the quartiles, or the whole range if there are too few samples to have outliers."""
    if len(samples) < _MIN_FENCED:
        return min(samples), max(samples)
    low, _, high = quantiles(samples, method="inclusive")
    return low, high


def _standard_error(before: list[float], after: list[float]) -> tuple[float, float]:
    """Return the standard error of the difference of the means, and its degrees of freedom."""
    counts = [min(len(side), _MAX_INDEPENDENT) for side in (before, after)]
    variances = [_variance(before), _variance(after)]
    degrees = sum(counts) - 2
    pooled = sum(v * (n - 1) for v, n in zip(variances, counts, strict=True)) / degrees
    # The side with fewer samples may look steady by luck, so it is at least as noisy as both.
    parts = [
        (max(v, pooled) if n < max(counts) else v) / n
        for v, n in zip(variances, counts, strict=True)
    ]
    if (total := sum(parts)) and min(counts) > 1:
        welch = 1 / sum(
            (part / total) ** 2 / (n - 1) for part, n in zip(parts, counts, strict=True)
        )
        return math.sqrt(total), welch
    return math.sqrt(total), degrees


def _variance(values: list[float]) -> float:
    if min(values) == max(values):
        return 0.0
    return math.dist(values, [fmean(values)] * len(values)) ** 2 / (len(values) - 1)


def _from_history(base: Result, head: Result, history: Sequence[float]) -> Noise:
    """Estimate noise as the scatter around a running median, which follows real steps."""
    scale = _scale(base, head, [*history, *head.samples])
    points = scale.of(history)
    half = _LEVEL_POINTS // 2
    windows = zip(*(points[start:] for start in range(_LEVEL_POINTS)), strict=False)
    levels = [window[half] for window in map(sorted, windows)]
    levels = levels[:1] * half + levels + levels[-1:] * half
    distances = [abs(point - level) for point, level in zip(points, levels, strict=True)]
    place = distances.index(largest := max(distances))
    elsewhere = distances[: max(place - half + 1, 0)] + distances[place + half :]
    most = min(largest, _LONE_EXCURSION * max(elsewhere))
    error = _deviation([min(most, distance) for distance in distances])
    has_returned = half <= place < len(points) - half
    spike = Spike(len(points) - place, largest, _deviation(elsewhere)) if has_returned else None
    start = scale.of([base.value])[0]
    is_single = min(len(base.samples), len(head.samples)) < 2
    degrees = min(_SINGLE_RUN_DEGREES if is_single else _HISTORY_DEGREES, len(points) / 2)
    offset = levels[-1] - start
    edges = _two_modes(points, start) or _after_reruns(base, head, scale, distances, offset)
    return Noise(NoiseBasis.HISTORY, scale, error, degrees, offset, spike, most, edges)


def _after_reruns(
    base: Result, head: Result, scale: RelativeScale, distances: list[float], offset: float
) -> tuple[Edge, Edge] | None:
    """Return edges that ignore rare spikes, if the head ran several times as often as the base."""
    reruns = min(len(head.samples) // max(len(base.samples), 1), _MAX_RERUNS)
    if reruns < _MIN_RERUNS:
        return None
    rare = int(len(distances) * _SPIKE_IN_EVERY_RUN ** (1 / reruns))
    usual = sorted(distances)[: len(distances) - rare]
    if max(distances) <= _LONE_EXCURSION * max(usual):
        return None  # That is ordinary noise, of which the base has its share.
    error = _deviation(usual)
    lowest, middle, highest = scale.of((min(head.samples), head.value, max(head.samples)))
    below, above = min(offset, 0) + middle - highest, max(offset, 0) + middle - lowest
    return Edge(below, error), Edge(above, error)


def _two_modes(points: list[float], base: float) -> tuple[Edge, Edge] | None:
    """Return the modes of a bimodal history: a value well beyond both belongs to neither."""
    ordered = sorted(points)
    gap, cut = max((ordered[at] - ordered[at - 1], at) for at in range(1, len(ordered)))
    if min(cut, len(ordered) - cut) < max(_SMALLEST_MODE * len(ordered), _MIN_FENCED):
        return None
    low, high = (_mode(part, base) for part in (ordered[:cut], ordered[cut:]))
    return (low, high) if gap > _MODE_GAP * max(low.error, high.error) else None


def _mode(points: list[float], base: float) -> Edge:
    middle = median(points)
    return Edge(middle - base, _deviation([abs(point - middle) for point in points]))


def _deviation(distances: list[float]) -> float:
    usual = math.hypot(*distances) / math.sqrt(len(distances))
    return max(usual, max(distances) / _EXCURSION_DEVIATIONS)
