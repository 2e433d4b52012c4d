"""Quantiles of Student's distribution, since SciPy is only an extra."""

import math
from functools import lru_cache
from statistics import NormalDist

_NORMAL = NormalDist()
_MAX_DEGREES = 100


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
