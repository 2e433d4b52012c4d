"""Locates one step in a short stretch of a series, and measures the evidence for it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from triage.toolkit.reports.detection.levels import MAD_TO_SD, SeriesLevel, Values, clipped, median

# In standard deviations: a point counts for no more than this.
_CLIP = 2.0
# In standard errors: a slope this clear is drift, and a step must beat a plain line by this much.
_CLEAR_SLOPE = 2.5
_BETTER_THAN_LINE = 1.5
# A step in the wrong place looks like a slope, so the search for its place asks for more.
_STEEP_SLOPE = 6.0
_MIN_FOR_SLOPE = 6
_MAX_CORRELATION = 0.8
_MAX_MIX_CHANGE = 0.4
_MODE_EVIDENCE = 2.0
# As a share of the step's size. It keeps noiseless data from dividing by zero.
_MIN_NOISE = 1e-6


class StepEstimate(NamedTuple):
    before: float
    after: float
    # The step in standard errors, never negative.
    evidence: float


NO_STEP = StepEstimate(0.0, 0.0, 0.0)


class _Axis(NamedTuple):
    """Where the points of a stretch lie in time."""

    from_step: Values
    # From the middle of a point's own side, and the sum of their squares.
    offsets: Values
    spread: float
    # Between the middles of the sides.
    span: float


class Stretch:
    """Two levels side by side. Their points are evenly spaced unless `axis` says otherwise."""

    def __init__(self, before: SeriesLevel, after: SeriesLevel, axis: _Axis | None = None) -> None:
        self.before, self.after = before, after
        self.values = np.concatenate([before.values, after.values])
        self.index, count = len(before.values), len(self.values)
        self.axis = axis or _even_axis(self.index, count)
        deviations = np.concatenate([before.deviations, after.deviations])
        distances = np.abs(deviations)
        distances.sort()
        # On a coarse scale, over half of the points may sit on the median itself.
        self.margin: float = _CLIP * MAD_TO_SD * distances.item(count // 2) or distances.item(
            count * 3 // 4
        )
        self.residuals = clipped(deviations, -self.margin, self.margin)

    def slope(self, least_evidence: float) -> float:
        """Return the slope that both sides share, or zero unless it is significant."""
        if not self.margin or len(self.values) < _MIN_FOR_SLOPE:
            return 0.0
        residuals = self.residuals / self.margin
        slope = float(self.axis.offsets.dot(residuals)) / self.axis.spread
        explained = slope**2 * self.axis.spread
        unexplained = (float(residuals.dot(residuals)) - explained) / (len(self.values) - 3)
        return slope * self.margin if explained > least_evidence**2 * unexplained else 0.0

    def without(self, slope: float) -> "Stretch":
        """Return the stretch without the slope, so that its levels are those at the step."""
        if not slope:
            return self
        return _split_at(self.values - slope * self.axis.from_step, self.index, self.axis)


def locate_step(stretch: Stretch) -> int:
    """Return the index that best splits the stretch into the levels of its two sides."""
    stretch = stretch.without(stretch.slope(_STEEP_SLOPE))
    before, after = stretch.before, stretch.after
    distance = max(abs(first - second) for first in before.centres for second in after.centres)
    distances = np.concatenate([before.distances, after.distances])
    noise = max(MAD_TO_SD * median(distances), distance * _MIN_NOISE)
    if not distance or not noise:
        return stretch.index
    odds = _density(stretch.values, before, noise) / _density(stretch.values, after, noise)
    fit = np.log(odds[:-1]).cumsum()
    chances = np.exp(fit - fit[fit.argmax()]).cumsum()
    return int(chances.searchsorted(chances[-1] / 2)) + 1


def estimate_step(stretch: Stretch) -> StepEstimate:
    whole, by_mode = _weigh(stretch), _weigh_by_mode(stretch)
    return by_mode._replace(evidence=max(whole.evidence, by_mode.evidence)) if by_mode else whole


def _weigh_by_mode(stretch: Stretch) -> StepEstimate | None:
    """Return the step if both sides are bimodal and both modes moved the same way."""
    if not (first := stretch.before.modes) or not (second := stretch.after.modes):
        return None
    # Outliers above on one side and below on the other are not two modes that moved.
    if abs(first.share - second.share) > _MAX_MIX_CHANGE:
        return None
    # Chance groups can pair up too, but they leave the ranks of the whole as they were.
    ranks = _rank_evidence(stretch)
    if abs(ranks) < _MODE_EVIDENCE:
        return None
    upper = np.concatenate([first.upper, second.upper])
    steps = []
    for mode in (~upper, upper):
        index = int(np.count_nonzero(mode[: stretch.index]))
        axis = _axis(stretch.axis.from_step[mode], index)
        step = _weigh(_split_at(stretch.values[mode], index, axis))
        if step.evidence < _MODE_EVIDENCE or (step.after > step.before) != (ranks > 0):
            return None
        steps.append(step)
    low, high = steps
    # The same mix on both sides, so that its luck is no part of the size.
    share = int(np.count_nonzero(upper)) / len(upper)
    return StepEstimate(
        low.before + share * (high.before - low.before),
        low.after + share * (high.after - low.after),
        (low.evidence + high.evidence) / math.sqrt(2),
    )


def _weigh(stretch: Stretch) -> StepEstimate:
    """Run a t-test on clipped values, allowing for drift and autocorrelated noise."""
    slope = stretch.slope(_CLEAR_SLOPE)
    stretch = stretch.without(slope)
    first, second = stretch.before.centre, stretch.after.centre
    if first == second:
        return NO_STEP
    index, margin, axis = stretch.index, stretch.margin, stretch.axis
    # A point at the other level is not clipped away: it speaks against the step.
    values = clipped(stretch.values, min(first, second) - margin, max(first, second) + margin)
    unit = math.copysign(abs(second - first) + margin, second - first)
    step, residuals = _centred((values - first) / unit, index)
    noise = _noise(residuals, index)
    leverage = 1 / index + 1 / (len(values) - index)
    evidence = step / (noise * math.sqrt(leverage))
    by_line = float(axis.offsets.dot(residuals)) / axis.spread * axis.span
    beyond_line = (step - by_line) / (noise * math.sqrt(leverage + axis.span**2 / axis.spread))
    if slope or beyond_line < _BETTER_THAN_LINE:
        evidence = min(evidence, beyond_line)
    above_first, above_second = _means(stretch.residuals, index)
    return StepEstimate(first + above_first, second + above_second, max(evidence, 0.0))


def _noise(residuals: Values, index: int) -> float:
    """Return the effective standard deviation for a difference of means."""
    count, before, after = len(residuals), residuals[:index], residuals[index:]
    first, second = float(before.dot(before)), float(after.dot(after))
    if first + second < _MIN_NOISE**2:
        return _MIN_NOISE
    pooled = (first + second) / (count - 3)
    # Welch's, for a short side that is the noisier one.
    unequal = (first / (index - 1) * (count - index) + second / (count - index - 1) * index) / count
    # Few points understate their correlation, by about 2 / count.
    correlation = float(residuals[1:].dot(residuals[:-1])) / (first + second) + 2 / count
    correlation = min(max(correlation, 0.0), _MAX_CORRELATION)
    return math.sqrt(max(pooled, unequal) * (1 + correlation) / (1 - correlation))


def _rank_evidence(stretch: Stretch) -> float:
    """Return the Mann-Whitney statistic in standard errors; positive for a rise."""
    before, after = np.sort(stretch.before.values), stretch.after.values
    pairs = len(before) * len(after)
    lead = int((before.searchsorted(after, "left") + before.searchsorted(after, "right")).sum())
    return (lead - pairs) / math.sqrt(pairs * (len(stretch.values) + 1) / 3)


def _density(values: Values, level: SeriesLevel, noise: float) -> Values:
    """Return a Student's t density (4 degrees) around each mode, so outliers weigh little."""

    def about(centre: float) -> Values:
        distances = np.minimum(np.abs(values - centre), noise / _MIN_NOISE**2) / noise
        return (4 + distances * distances) ** -2.5

    if modes := level.modes:
        return (1 - modes.share) * about(modes.low) + modes.share * about(modes.high)
    return about(level.centre)


def _split_at(values: Values, index: int, axis: _Axis) -> Stretch:
    return Stretch(SeriesLevel(values[:index]), SeriesLevel(values[index:]), axis)


def _axis(places: Values, index: int) -> _Axis:
    span, offsets = _centred(places, index)
    step = (places.item(index - 1) + places.item(index)) / 2
    return _Axis(places - step, offsets, float(offsets.dot(offsets)), span)


@cache
def _even_axis(index: int, count: int) -> _Axis:
    return _axis(np.arange(count, dtype=np.float64), index)


def _means(values: Values, index: int) -> tuple[float, float]:
    first, second = np.add.reduceat(values, (0, index)).tolist()
    return first / index, second / (len(values) - index)


def _centred(values: Values, index: int) -> tuple[float, Values]:
    """Return the difference of the sides' means, and each value minus the mean of its side."""
    first, second = _means(values, index)
    residuals = values - first
    residuals[index:] -= second - first
    return second - first, residuals
