"""Collects what the iterations recorded, and the profiles they attached, for a report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

from triage.lib.errors import InputError
from triage.record._lines import LogLine
from triage.toolkit.profiles.child_runner import summarise_in_child
from triage.toolkit.profiles.limits import READ_MEGABYTES, READ_SECONDS
from triage.toolkit.reports import limits
from triage.toolkit.reports.model import (
    AttachedProfile,
    Better,
    EventLog,
    EventType,
    LogEntry,
    ProfileStep,
    Result,
    SelfProfile,
)
from triage.toolkit.reports.recording.counters import HARDWARE_EVENTS, SIMULATED
from triage.toolkit.reports.recording.iteration import RecordedIteration
from triage.toolkit.reports.units import conversion, direction
from triage.toolkit.reports.validation import check_count

MEMORY = EventType(
    "resident_memory", "The memory of the run's processes", is_statistic=True, unit="B"
)

_RESERVED_METRICS = {"wall_time", "cpu_time", "peak_memory", *HARDWARE_EVENTS, SIMULATED}

# For all profiles together.
MAX_PROFILE_BYTES = 20_000_000


class _Scale(NamedTuple):
    unit: str
    better: Better | None


class ReportCollector:
    """The data collected so far. Raises `InputError` if an iteration is inconsistent."""

    def __init__(self, benchmark: str, labels: Mapping[str, str], *, is_command: bool) -> None:
        """`labels` override the labels that the program records."""
        self._given_labels = labels
        self._benchmark = benchmark
        self._is_command = is_command
        self._scales: dict[str, _Scale] = {}
        self._samples: dict[str, list[float]] = defaultdict(list)
        self._labels: dict[str, str] = {}
        self._steps: list[dict[str, ProfileStep]] = []
        self.events: dict[str, EventType] = {}
        self.logs: list[EventLog] = []

    def add(self, iteration: RecordedIteration) -> None:
        for metric, (value, scale) in self._values(iteration).items():
            if self._scales.setdefault(metric, scale) != scale:
                raise InputError(f"The unit or the direction of {metric!r} has changed.")
            self._samples[metric].append(value)
        for line in _of_kind(iteration, "label"):
            before = self._labels.setdefault(line.name, value_now := line.fields["value"])
            if before != value_now:
                raise InputError(f"The label {line.name!r} was {before!r}, and is {value_now!r}.")
        self._steps.append(_summed_steps(_of_kind(iteration, "step")))
        entries = sorted(self._entries(iteration), key=lambda entry: entry.microseconds)
        self.logs.append(EventLog(self._benchmark, entries))
        # After each iteration, so that a long recording is not refused only at its end.
        for number, things, limit in (
            (len(self._samples), "results", limits.MAX_RESULTS),
            (sum(map(len, self._samples.values())), "samples", limits.MAX_SAMPLES),
            (len(self.events), "types of event", limits.MAX_EVENT_TYPES),
            (len(set().union(*self._steps)), "steps in self-profiles", limits.MAX_STEPS),
            (len({*self._labels, *self._given_labels}), "labels", limits.MAX_LABELS),
            (sum(len(log.entries) for log in self.logs), "log entries", limits.MAX_ENTRIES),
        ):
            check_count(number, things, limit)

    def add_counts(self, counts: Mapping[str, Sequence[float]]) -> None:
        for metric, samples in counts.items():
            self._scales[metric] = _Scale("", Better.LOWER)
            self._samples[metric] = list(samples)

    def results(self) -> list[Result]:
        return [
            Result(
                self._benchmark,
                metric,
                self._scales[metric].unit,
                median(samples),
                self._scales[metric].better,
                tuple(samples),
                labels={**self._labels, **self._given_labels},
            )
            for metric, samples in self._samples.items()
        ]

    def self_profiles(self) -> list[SelfProfile]:
        """Return each step's median. A step that an iteration lacks counts as zero there."""
        steps = []
        for name in {name: None for table in self._steps for name in table}:
            rows = [table.get(name, ProfileStep(name, 0.0, 0)) for table in self._steps]
            calls = [row.calls for row in rows if row.calls is not None]
            typical_calls = median_low(calls) if len(calls) == len(rows) else None
            steps.append(ProfileStep(name, median(row.self_seconds for row in rows), typical_calls))
        steps.sort(key=lambda step: -step.self_seconds)
        return [SelfProfile(self._benchmark, steps)] if steps else []

    def _values(self, iteration: RecordedIteration) -> dict[str, tuple[float, _Scale]]:
        spans: dict[str, float] = defaultdict(float)
        for line in _of_kind(iteration, "span"):
            spans[line.name] += line.fields["duration_ns"]
        values = {name: _convert(total, "ns") for name, total in spans.items()}
        for line in _of_kind(iteration, "result"):
            if line.name in values:
                twice = "has the name of a span" if line.name in spans else "is given twice"
                raise InputError(f"The result {line.name!r} {twice}.")
            fields = line.fields
            values[line.name] = _convert(
                fields["value"], fields.get("unit", ""), fields.get("better")
            )
        if not self._is_command:
            return values
        if taken := values.keys() & _RESERVED_METRICS:
            raise InputError(f"The name {min(taken)!r} is reserved for a built-in measurement.")
        usage = iteration.usage
        return {
            "wall_time": _convert(usage.wall_seconds, "s"),
            "cpu_time": _convert(usage.cpu_seconds, "s"),
            **({"peak_memory": _convert(usage.peak_bytes, "B")} if usage.peak_bytes else {}),
            **values,
        }

    def _entries(self, iteration: RecordedIteration) -> Iterator[LogEntry]:
        for line in iteration.lines:
            for event in _event_types(line):
                if event.name == MEMORY.name:
                    raise InputError(
                        f"The name {event.name!r} is reserved for a built-in measurement."
                    )
                if self.events.setdefault(event.name, event) != event:
                    raise InputError(f"{event.name!r} is recorded with two kinds or two units.")
        for entry in iteration.log:
            at, value = round(entry.time * 1e6), entry.value
            if entry.kind == "span" and isinstance(value, float):
                yield LogEntry(at, f"{entry.name}:begin")
                yield LogEntry(at + round(value * 1e6), f"{entry.name}:end", value)
            else:
                yield LogEntry(at, entry.name, float(value) if isinstance(value, int) else value)
        for at, size in iteration.usage.memory:
            self.events[MEMORY.name] = MEMORY
            yield LogEntry((at - iteration.start.monotonic_ns) // 1000, MEMORY.name, float(size))


def _of_kind(iteration: RecordedIteration, kind: str) -> Iterator[LogLine]:
    return (line for line in iteration.lines if line.kind == kind)


def _convert(value: float, unit: str, better: str | None = None) -> tuple[float, _Scale]:
    convert = conversion(unit)
    scale = _Scale(convert.unit, Better(better) if better else direction(unit))
    return convert(value), scale


def _event_types(line: LogLine) -> list[EventType]:
    match line.kind:
        case "event":
            return [EventType(line.name)]
        case "statistic":
            return [EventType(line.name, is_statistic=True, unit=line.fields.get("unit", ""))]
        case "span":
            return [EventType(f"{line.name}:begin"), EventType(f"{line.name}:end", unit="s")]
    return []


def _summed_steps(lines: Iterable[LogLine]) -> dict[str, ProfileStep]:
    steps: dict[str, ProfileStep] = {}
    for line in lines:
        before, calls = (
            steps.get(line.name, ProfileStep(line.name, 0.0, 0)),
            line.fields.get("calls"),
        )
        steps[line.name] = ProfileStep(
            line.name,
            before.self_seconds + line.fields["self_seconds"],
            None if calls is None or before.calls is None else before.calls + int(calls),
        )
    return steps


def load_attached_profiles(benchmark: str, iteration: RecordedIteration) -> list[AttachedProfile]:
    profiles: dict[str, AttachedProfile] = {}
    bytes_left = MAX_PROFILE_BYTES
    for line in _of_kind(iteration, "profile"):
        if line.name in profiles:
            raise InputError(f"The profile {line.name!r} is given twice.")
        check_count(len(profiles) + 1, "profiles", limits.MAX_PROFILES)
        path = Path(line.fields["path"])
        try:
            content = _read_profile(path, bytes_left)
        except (InputError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise InputError(f"The profile {line.name!r}, at {path}: {cause}") from error
        bytes_left -= len(content)
        profiles[line.name] = AttachedProfile(benchmark, line.name, content)
    return list(profiles.values())


def _read_profile(path: Path, bytes_left: int) -> bytes:
    if not path.is_file():
        raise InputError("There is no such file when the run has ended.")
    with path.open("rb") as file:
        content = file.read(bytes_left + 1)
        if len(content) > bytes_left:
            megabytes = MAX_PROFILE_BYTES // 10**6
            raise InputError(f"With it, the profiles are larger than the limit of {megabytes} MB.")
    with path.open("rb") as file:
        summarise_in_child(file, seconds=READ_SECONDS, megabytes=READ_MEGABYTES)
    return content
