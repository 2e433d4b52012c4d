"""Computes how far each metric must move to be significant, given how many are tested."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

from triage.lib.sequences import group_by
from triage.toolkit.reports.comparison.model import LARGE_CHANGE, NoiseBasis
from triage.toolkit.reports.comparison.noise import (
    ASSUMED_ERROR,
    COUNT_ERROR,
    HISTORY_POINTS,
    Noise,
    ResultPair,
)
from triage.toolkit.reports.comparison.peers import MIN_PEERS, Peers, peers_of

_NORMAL = NormalDist()
_MAX_DEGREES = 100

# The chance that noise alone gives a comparison a significant regression.
FALSE_ALARMS = 0.004

_SMALLEST_MARGIN = 0.001
# A metric this steady has a narrow margin anyway, so it gets less of the false alarm budget.
_STEADY_ERROR = 0.002
_STEADY_WEIGHT = 0.05
# Peers with the same noise multiply the degrees of freedom by no more than this.
_BORROWED_DEGREES = 3
_SPIKE_HEADROOM = 1.5
# Spikes in other histories widen a margin to no more than this, a rise of 28%, unless its own
# history has had large excursions too. Those are taken to thin out by this power of their size.
_WIDEST_BORROWED = 0.25
_SPIKE_TAIL = 3.5


def critical_value(chance: float, degrees: float) -> float:
    """Return the t that is exceeded with that chance. Degrees are rounded down, which is safe."""
    if math.isinf(degrees):
        return -_NORMAL.inv_cdf(chance)
    return _critical_value(chance, max(1, min(int(degrees), _MAX_DEGREES)))


@lru_cache(maxsize=1024)
def _critical_value(chance: float, degrees: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, degrees) < 1 - 2 * chance else (low, middle)
    return math.sqrt(degrees) * math.tan(high)


def _within(angle: float, degrees: int) -> float:
    """Return the chance of |t| < sqrt(degrees) tan(angle), a finite series in the cosine."""
    is_odd, cosine = degrees % 2, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if is_odd else total


def usual_ranges(pairs: Sequence[ResultPair], share: float) -> list[tuple[float, float]]:
    """Return, for each pair, the range in which the head's value is not a significant change."""
    peers = _peers(pairs)
    weights = [_weight(pair.noise, group) for pair, group in zip(pairs, peers, strict=True)]
    unit_chance = FALSE_ALARMS * share / sum(weights)
    widenings = _widenings(pairs, unit_chance)
    ranges = []
    for pair, group, weight in zip(pairs, peers, weights, strict=True):
        margin = _margin(pair.noise, group, unit_chance * weight)
        if pair.noise.basis is NoiseBasis.HISTORY:
            widening = widenings.get(pair.head.metric, 1)
            down, up = _history_margins(pair.noise, margin, widening, unit_chance * weight)
        else:
            margin, offset = max(margin, _SMALLEST_MARGIN), pair.noise.offset
            down, up = (max(margin + lean, margin / 2) for lean in (-offset, offset))
        moved = pair.noise.scale.moved
        ranges.append((moved(pair.base.value, -down), moved(pair.base.value, up)))
    return ranges


def _peers(pairs: Sequence[ResultPair]) -> list[Peers | None]:
    """Return each pair's peer statistics, or None where they are not used."""
    groups = group_by((p for p in pairs if _needs_peers(p.noise)), lambda pair: pair.head.metric)
    found = {metric: peers_of(group) for metric, group in groups.items() if len(group) >= MIN_PEERS}
    return [found.get(pair.head.metric) if _needs_peers(pair.noise) else None for pair in pairs]


def _needs_peers(noise: Noise) -> bool:
    """A history is better evidence than peers, and counts that move both ways really changed."""
    return bool(noise.error) and noise.basis is not NoiseBasis.HISTORY and not noise.is_count


def _weight(noise: Noise, peers: Peers | None) -> float:
    error = max(noise.error, peers.scatter) if peers and peers.is_scattered else noise.error
    return _STEADY_WEIGHT if error < _STEADY_ERROR else 1.0


def _margin(noise: Noise, peers: Peers | None, chance: float) -> float:
    if peers is None:
        is_steady = noise.is_count and noise.error < COUNT_ERROR
        return _bound(
            noise.error, noise.degrees, chance, COUNT_ERROR if is_steady else ASSUMED_ERROR
        )
    margin = _bound(noise.error, noise.degrees, chance, peers.ceiling)
    if peers.is_scattered or math.isinf(noise.degrees):
        return max(margin, _bound(peers.scatter, peers.degrees, chance))
    if peers.common_error:
        error = max(noise.error, peers.common_error)
        return min(margin, _bound(error, _BORROWED_DEGREES * noise.degrees, chance))
    return margin


def _bound(error: float, degrees: float, chance: float, ceiling: float = ASSUMED_ERROR) -> float:
    """Return the t bound, capped so that two samples never excuse more than no samples would."""
    cautious = critical_value(chance, math.inf) * math.hypot(2 * error, ceiling)
    return min(critical_value(chance, degrees) * error, cautious)


def _widenings(pairs: Sequence[ResultPair], chance: float) -> dict[str, float]:
    """Return a margin factor per metric: spikes too rare for one history show among hundreds."""
    surprises: dict[str, dict[int, float]] = defaultdict(dict)
    for pair in pairs:
        if (spike := pair.noise.spike) and spike.error >= _STEADY_ERROR:
            by_commit = surprises[pair.head.metric]
            surprise = spike.size / _bound(spike.error, pair.noise.degrees, chance)
            if spike.size >= LARGE_CHANGE:  # It shows a spiky machine, even where it is usual.
                surprise = max(surprise, math.sqrt(_SPIKE_HEADROOM))
            by_commit[spike.commits_ago] = max(surprise, by_commit.get(spike.commits_ago, 0))
    widenings = {}
    for metric, by_commit in surprises.items():
        *_, second, largest = sorted([1.0, 1.0, *by_commit.values()])
        # A spike at one commit may be a reverted regression, so a second must confirm it.
        widenings[metric] = min(_SPIKE_HEADROOM * largest, second**2)
    return widenings


def _history_margins(
    noise: Noise, margin: float, widening: float, chance: float
) -> tuple[float, float]:
    """Return how far below and above the base the head must be to be significant."""

    def widened(own: float, error: float, excursion: float) -> float:
        if error < _STEADY_ERROR or noise.is_count:
            return max(own, _SMALLEST_MARGIN)
        return max(own, min(own * widening, _widest(excursion, chance)))

    margin = widened(margin, noise.error, noise.excursion)
    # A baseline that is off its level may be noise or a real step, so the head must clear both.
    down, up = (margin + min(max(lean, 0), margin) for lean in (-noise.offset, noise.offset))
    if not noise.edges:
        return down, up
    below, above = (
        max(sign * edge.distance, 0)
        + widened(_bound(edge.error, noise.degrees, chance), edge.error, 0)
        for sign, edge in zip((-1, 1), noise.edges, strict=True)
    )
    return min(down, below), min(up, above)


def _widest(excursion: float, chance: float) -> float:
    """Return the widest margin that other benchmarks' spikes allow, given this one's excursion."""
    if excursion < LARGE_CHANGE:
        return _WIDEST_BORROWED
    return float(excursion * (HISTORY_POINTS * chance) ** (-1 / _SPIKE_TAIL))
