"""Estimates noise from a benchmark's peers: the other benchmarks with the same metric."""

import math
from collections.abc import Sequence
from statistics import fmean, median, quantiles
from typing import NamedTuple

from triage.toolkit.reports.comparison.noise import ResultPair

MIN_PEERS = 8

# More scatter among benchmarks than this is caused by the code change, not by noise.
_MAX_SCATTER = 0.15
# Fewer degrees of freedom cannot tell whether two benchmarks are alike.
_MIN_DEGREES = 10
# Of a normal distribution, in deviations: the median distance from the middle, and the last
# octile. Then the share of the data's worth that this median keeps.
_MEDIAN_DISTANCE = 0.6745
_OCTILE = 1.15
_MEDIAN_EFFICIENCY = 0.37


class Peers(NamedTuple):
    # The standard deviation of their changes, and its degrees of freedom.
    scatter: float
    degrees: float
    # They scatter clearly more than their own noise explains, so runs differ more than samples.
    is_scattered: bool
    # A little more than the noise of nine in ten of them.
    ceiling: float
    # Their noise, if it is the same as far as the samples can tell.
    common_error: float | None


def peers_of(pairs: Sequence[ResultPair]) -> Peers:
    """Return the group's statistics. Every pair must have a non-zero error."""
    shifts, errors = [pair.shift for pair in pairs], [pair.noise.error for pair in pairs]
    scores = [shift / error for shift, error in zip(shifts, errors, strict=True)]
    by_chance = 1 + 3 / math.sqrt(len(pairs))
    return Peers(
        scatter=min(_deviation(shifts), 3 * _both_ways(shifts), _MAX_SCATTER),
        degrees=_MEDIAN_EFFICIENCY * len(pairs),
        is_scattered=min(_deviation(scores), _both_ways(scores)) > by_chance,
        ceiling=1.25 * quantiles(errors, n=10, method="inclusive")[-1],
        common_error=_common_error(errors, [pair.noise.degrees for pair in pairs]),
    )


def _deviation(values: list[float]) -> float:
    middle = median(values)
    return median(abs(value - middle) for value in values) / _MEDIAN_DISTANCE


def _both_ways(values: list[float]) -> float:
    """Estimate a deviation from the shorter tail: noise goes both ways, and a slowdown one way."""
    low, *_, high = quantiles(values, n=8, method="inclusive")
    return max(min(-low, high), 0) / _OCTILE


def _common_error(errors: list[float], degrees: list[float]) -> float | None:
    if not _MIN_DEGREES <= median(degrees) < math.inf:
        return None
    logs = list(map(math.log, errors))
    found = math.dist(logs, [fmean(logs)] * len(logs)) / math.sqrt(len(logs) - 1)
    by_chance = math.sqrt(fmean(0.5 / each for each in degrees))
    return math.hypot(*errors) / math.sqrt(len(errors)) if found < 1.4 * by_chance else None
