"""Makes the test cases of pull requests that change nothing, on real or made-up noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median

import numpy as np
from msgspec.structs import replace

from triage.toolkit.reports.comparison import HISTORY_POINTS
from triage.toolkit.reports.comparison.noise import ResultPair, estimate_noise
from triage.toolkit.reports.detection.levels import Values
from triage.toolkit.reports.model import Better, Result

SAMPLES = 12
NOISE = 0.02
# As many as rustc-perf's rule needs.
SHORTEST_HISTORY = 30

Random = np.random.Generator
Draw = Callable[[Random, tuple[int, ...]], Values]


@dataclass(frozen=True)
class Case:
    base: Result
    head: Result
    history: list[float]

    @cached_property
    def pair(self) -> ResultPair:
        return ResultPair(self.base, self.head, estimate_noise(self.base, self.head, self.history))

    @property
    def stands_out(self) -> bool:
        """Return whether the head is 25% above all of its history, and so is detectable."""
        return bool(self.history) and self.head.value > 1.25 * max(self.history)

    def slowed(self, size: float) -> "Case":
        samples = tuple(sample * (1 + size) for sample in self.head.samples)
        head = replace(self.head, value=self.head.value * (1 + size), samples=samples)
        return Case(self.base, head, self.history)


# Gives so many test cases.
Suite = Callable[[Random, int], list[Case]]

TARGET = "Normal, 2%"


def suites(series: list[list[Values]]) -> dict[str, Suite]:
    """Return the suites by name. `series` has the quiet stretches of each real series."""
    return {
        "Real, history": partial(_pick_series, [_real_histories(each) for each in series]),
        "Real, history, five runs": partial(
            _pick_series, [_real_histories(each, 5) for each in series]
        ),
        "Real, samples": partial(_real_samples, series),
        TARGET: partial(made_up, normal),
        "Outliers": partial(made_up, outliers),
        "Two modes": partial(made_up, two_modes),
        "Noise between runs": partial(made_up, between_runs),
        "Normal, 2%, history": partial(made_up, normal, commits=SHORTEST_HISTORY),
    }


def _result(samples: list[float]) -> Result:
    kept = tuple(samples) if len(samples) > 1 else ()
    return Result("case", "wall_time", "s", median(samples), Better.LOWER, kept)


def _real_histories(stretches: list[Values], runs: int = 1) -> list[Case]:
    """Return cases cut from consecutive points: a history, a base and a head."""
    return [
        Case(
            _result([values[at - 1]]),
            _result(values[at : at + runs]),
            values[:at][-HISTORY_POINTS:],
        )
        for values in (stretch.tolist() for stretch in stretches)
        for at in range(SHORTEST_HISTORY, len(values) - runs + 1)
    ]


def _pick_series(pools: list[list[Case]], random: Random, count: int) -> list[Case]:
    """Pick each series with equal probability, so that the longest does not dominate."""
    chosen = zip(random.integers(len(pools), size=count), random.random(count), strict=True)
    return [pools[which][int(place * len(pools[which]))] for which, place in chosen]


def _real_samples(series: list[list[Values]], random: Random, count: int) -> list[Case]:
    """Split consecutive points between base and head, as when their runs alternate."""
    cases = []
    for which, part, place in random.random((count, 3)).tolist():
        stretches = series[int(which * len(series))]
        stretch = stretches[int(part * len(stretches))]
        start = int(place * (len(stretch) - 2 * SAMPLES))
        dealt = random.permutation(stretch[start : start + 2 * SAMPLES]).tolist()
        cases.append(Case(_result(dealt[:SAMPLES]), _result(dealt[SAMPLES:]), []))
    return cases


def made_up(draw: Draw, random: Random, count: int, *, commits: int = 0) -> list[Case]:
    runs = np.exp(draw(random, (count, max(commits, 1) + 1, SAMPLES)))
    histories = np.median(runs[:, :commits], axis=2).tolist() if commits else [[]] * count
    return [
        Case(_result(base), _result(head), history)
        for (base, head), history in zip(runs[:, -2:].tolist(), histories, strict=True)
    ]


def normal(random: Random, shape: tuple[int, ...]) -> Values:
    return random.normal(0, NOISE, shape)


def outliers(random: Random, shape: tuple[int, ...]) -> Values:
    return normal(random, shape) + (random.random(shape) < 0.05) * random.uniform(0.1, 1, shape)


def two_modes(random: Random, shape: tuple[int, ...]) -> Values:
    by_case = (shape[0], 1, 1)
    is_slow = random.random(shape) < random.uniform(0.1, 0.5, by_case)
    return normal(random, shape) / 2 + is_slow * random.uniform(0.05, 0.2, by_case)


def between_runs(random: Random, shape: tuple[int, ...]) -> Values:
    """Return noise of 0.5% between samples, and 2% between runs."""
    return normal(random, shape) / 4 + normal(random, (*shape[:2], 1))
