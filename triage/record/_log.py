"""`Log` and `Entry`: the recorded events that a metric function receives."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from triage.record._lines import CLOCKS, LogError, LogLine

# A program may cut its times to milliseconds, or read a coarse clock.
_LEEWAY_NS = 100_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One recorded item. `time` is in seconds since the iteration began. For a span it is the
    start, and `value` is the length in seconds. `kind` is "event", "span" or "statistic"."""

    time: float
    kind: str
    name: str
    value: float | str | None = None


class Log:
    """The entries of one iteration. Iterating gives them in order of time."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = sorted(entries, key=lambda entry: entry.time)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def times(self, name: str) -> list[float]:
        """Return the time of each entry with this name."""
        return [entry.time for entry in self if entry.name == name]

    def values(self, name: str) -> list[float]:
        """Return the numbers with this name: span lengths, or statistic or event values."""
        return [e.value for e in self if e.name == name and isinstance(e.value, int | float)]


class ClockReading(NamedTuple):
    """One instant on both clocks of the line format."""

    monotonic_ns: int
    unix_ns: int

    @classmethod
    def now(cls) -> Self:
        return cls(monotonic_ns(), time.time_ns())


def monotonic_ns() -> int:
    # On macOS, `time.monotonic` reads another clock than the one that the format names.
    if hasattr(time, "CLOCK_MONOTONIC"):
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    return time.monotonic_ns()


def build_log(lines: Iterable[LogLine], start: ClockReading, end: ClockReading) -> Log:
    return Log(
        _entry(line, clock, getattr(start, clock), getattr(end, clock))
        for line in lines
        for clock in CLOCKS
        if clock in line.fields
    )


def _entry(line: LogLine, clock: str, start: int, end: int) -> Entry:
    at, duration = line.fields[clock], line.fields.get("duration_ns", 0)
    if at < start - _LEEWAY_NS or at + duration > end + _LEEWAY_NS:
        raise LogError(
            f"Line {line.number:,} of the log: the {line.kind} {line.name!r} lies outside the run,"
            f" in which {clock} went from {start} to {end}. Check its clock and its unit."
        )
    value = duration / 1e9 if line.kind == "span" else line.fields.get("value")
    return Entry(time=max(at - start, 0) / 1e9, kind=line.kind, name=line.name, value=value)
