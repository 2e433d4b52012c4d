"""Seeded reports of about 100 kB as compact JSON, in two shapes."""

import json
from random import Random
from statistics import median

_BENCHMARKS = 40
_ITERATIONS = 3
_FRAMES = 250
_SAMPLES = 195
_EVENTS = ("frame.start", "layout.done", "paint.done", "frame.swap")


def with_logs(chance: Random) -> bytes:
    """Return a report like those of `report run`: some results, and each iteration's events."""
    events = [{"name": name, "description": f"The moment of {name}"} for name in _EVENTS]
    events.append({"name": "memory.used", "is_statistic": True, "unit": "B"})
    logs = [{"benchmark": "session", "entries": _entries(chance)} for _ in range(_ITERATIONS)]
    return _compact(results=_results(chance, _ITERATIONS), events=events, logs=logs)


def with_samples(chance: Random) -> bytes:
    """Return a report like a microbenchmark's: mostly timings, with noisy last digits."""
    return _compact(results=_results(chance, _SAMPLES))


def _results(chance: Random, count: int) -> list[dict[str, object]]:
    results: list[dict[str, object]] = []
    for number in range(_BENCHMARKS):
        level = 0.001 * (number + 1)
        samples = [round(chance.gauss(level, level / 50), 9) for _ in range(count)]
        names = {"benchmark": f"scenario {number}", "metric": "time", "unit": "s"}
        results.append(names | {"value": median(samples), "samples": samples})
    return results


def _entries(chance: Random) -> list[list[object]]:
    entries: list[list[object]] = []
    time, memory = 0, 90_000_000
    for _ in range(_FRAMES):
        for name in _EVENTS:
            time += round(chance.lognormvariate(8, 0.8))
            entries.append([time, name])
        memory += 16 * round(chance.gauss(200, 5000))
        entries.append([time, "memory.used", memory])
    return entries


def _compact(**parts: object) -> bytes:
    return json.dumps({"perf_triage_report": 1, **parts}, separators=(",", ":")).encode()
