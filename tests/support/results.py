"""Results for the tests of comparisons."""

from statistics import median

from triage.toolkit.reports.model import Better, Result


def result(name, *samples, metric="time", unit="s", better=Better.LOWER, **fields):
    """Return a result. A single number gives a value without samples."""
    kept = tuple(map(float, samples)) if len(samples) > 1 else ()
    return Result(name, metric, unit, float(median(samples)), better, kept, **fields)


def around(chance, level, count=12, noise=0.02):
    return [chance.gauss(level, level * noise) for _ in range(count)]


def exact(name, value, metric="instructions", **fields):
    return result(name, value, value, value, metric=metric, unit="", **fields)
