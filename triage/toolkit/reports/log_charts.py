"""Prepares one iteration's log for a chart: splits statistics from events, and downsamples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from triage.toolkit.reports.model import EventLog, EventType

# A time in seconds, and the level then.
Level = tuple[float, float]

_BUCKETS = 300


@dataclass(frozen=True)
class ChartedRun:
    seconds: float
    statistics: dict[str, list[Level]]
    moments: dict[str, list[float]]


def chart_run(log: EventLog, events: Sequence[EventType]) -> ChartedRun:
    declared = {event.name for event in events if event.is_statistic}
    statistics: dict[str, list[Level]] = defaultdict(list)
    moments: dict[str, list[float]] = defaultdict(list)
    entries = sorted(log.entries, key=lambda entry: entry.microseconds)
    for entry in entries:
        seconds = entry.microseconds / 1e6
        if entry.event in declared and isinstance(entry.value, int | float):
            statistics[entry.event].append((seconds, entry.value))
        else:
            moments[entry.event].append(seconds)
    length = entries[-1].microseconds / 1e6 if entries else 0
    return ChartedRun(
        length, {name: downsample(each) for name, each in statistics.items()}, dict(moments)
    )


def downsample(levels: list[Level]) -> list[Level]:
    """Keep the ends, and the minimum and maximum of each bucket, so that no peak is lost."""
    if len(levels) <= 2 * _BUCKETS:
        return levels
    kept, length = {0, len(levels) - 1}, -(-len(levels) // _BUCKETS)
    for start in range(0, len(levels), length):
        bucket = range(start, min(start + length, len(levels)))
        kept |= {extreme(bucket, key=lambda index: levels[index][1]) for extreme in (min, max)}
    return [levels[index] for index in sorted(kept)]


def iterations_of(logs: Sequence[EventLog]) -> list[tuple[str, int]]:
    """Return each log's benchmark and its iteration number, counted from 1."""
    counts: Counter[str] = Counter()
    found = []
    for log in logs:
        counts[log.benchmark] += 1
        found.append((log.benchmark, counts[log.benchmark]))
    return found


def matching_log_index(logs: Sequence[EventLog], iteration: tuple[str, int]) -> int:
    """Return the index of the same iteration, or else of its benchmark's first, or else 0."""
    iterations = iterations_of(logs)
    wanted = (iteration, (iteration[0], 1))
    return next((iterations.index(each) for each in wanted if each in iterations), 0)
