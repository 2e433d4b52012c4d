"""Perfherder's t-test rule with its default settings, for one value a push."""

import math
from collections.abc import Sequence
from statistics import fmean

FORE = 12
LEAST_BACK = 12
MOST_BACK = 24
THRESHOLD = 7
MIN_SIZE = 0.02


def alerts(values: Sequence[float]) -> list[int]:
    return [index for index, size in changes(values) if size >= MIN_SIZE]


def changes(values: Sequence[float]) -> list[tuple[int, float]]:
    """Return each index that the t-test picks, with the relative size of the change."""
    scores, backs = [0.0], [0]
    since_passed = 0
    for index in range(1, len(values)):
        back = min(max(since_passed, LEAST_BACK), MOST_BACK, index)
        score = _t(values[index - back : index][::-1], values[index : index + FORE])
        since_passed = 0 if score > THRESHOLD else since_passed + 1
        scores.append(score)
        backs.append(back)
    found = []
    for index in range(LEAST_BACK, len(values) - FORE + 1):
        if scores[index] > THRESHOLD and scores[index] == max(scores[index - 1 : index + 2]):
            before = fmean(values[index - backs[index] : index])
            after = fmean(values[index : index + FORE])
            found.append((index, abs(after / before - 1) if before else math.inf))
    return found


def _t(back: Sequence[float], fore: Sequence[float]) -> float:
    (before, first), (after, second) = _moments(back), _moments(fore)
    if before == after:
        return 0.0
    error = math.sqrt(first / len(back) + second / len(fore))
    return abs(after - before) / error if error else math.inf


def _moments(window: Sequence[float]) -> tuple[float, float]:
    """Return the mean, weighted towards the window's first value, and the variance."""
    count = len(window)
    mean = fmean(window, range(count, 0, -1))
    return mean, sum((value - mean) ** 2 for value in window) / max(count - 1, 1)
