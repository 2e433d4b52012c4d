"""The gate rules. Each scores a pull request by its worst test case; 1 or more blocks."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import median

from benchmarks.gate.suites import Case
from triage.toolkit.reports.comparison.verdicts import verdicts

OURS, RUSTC_PERF, FIXED = "Ours", "rustc-perf", "Fixed 5%"

_FIXED_SIZE = 0.05
_RUSTC_COMMITS = 30
_RUSTC_WITHOUT_HISTORY = 0.002

Rule = Callable[[Sequence[Case]], float]


def ours(cases: Sequence[Case]) -> float:
    """Apply the rule that `compare` uses on paired results, with the default settings."""
    return float(any(each.is_severe for each in verdicts([case.pair for case in cases])))


@lru_cache(maxsize=10_000)
def rustc_threshold(history: tuple[float, ...]) -> float:
    """Return the upper quartile of the steps between commits, plus three times the IQR."""
    if len(history) < _RUSTC_COMMITS:
        return _RUSTC_WITHOUT_HISTORY
    newest_first = history[-_RUSTC_COMMITS:][::-1]
    steps = sorted(abs(a - b) / a for a, b in pairwise(newest_first))
    half = len(steps) // 2
    lower, upper = median(steps[:half]), median(steps[-half:])
    return upper + 3 * (upper - lower)


def rustc_perf(cases: Sequence[Case]) -> float:
    def factor(case: Case) -> float:
        threshold = rustc_threshold(tuple(case.history[-_RUSTC_COMMITS:]))
        return _rise(case) / threshold if threshold else math.inf

    return max((factor(case) for case in cases if _rise(case) > 0), default=0)


def fixed(cases: Sequence[Case]) -> float:
    return max(map(_rise, cases)) / _FIXED_SIZE


def _rise(case: Case) -> float:
    return case.head.value / case.base.value - 1


RULES: dict[str, Rule] = {OURS: ours, RUSTC_PERF: rustc_perf, FIXED: fixed}
