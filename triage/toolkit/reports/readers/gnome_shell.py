"""Reads the report of GNOME Shell's perf tool, and the file that the shell writes per iteration."""

import msgspec
from msgspec import Struct

from triage.toolkit.reports.model import EventLog, EventType, LogEntry, Report
from triage.toolkit.reports.parsing.builders import (
    VALUE,
    Item,
    build_report,
    build_result,
    omission_note,
    parse_time,
)
from triage.toolkit.reports.parsing.non_finite import Figure
from triage.toolkit.reports.parsing.source import ReportSource

FORMAT = "gnome-shell"


class _Metric(Struct):
    name: str = ""
    units: str = ""
    value: Figure = None
    values: list[Figure] = []


class _Event(Struct):
    name: str
    description: str = ""
    statistic: bool = False


class _File(Struct):
    metrics: dict[str, _Metric] | list[_Metric]
    date: str | None = None
    revision: str | None = None
    events: list[_Event] = []
    logs: list[list[LogEntry]] = []
    log: list[LogEntry] = []


def recognises(source: ReportSource) -> bool:
    if not source.has("metrics"):
        return False
    metrics = source.document["metrics"]
    each = list(metrics.values()) if isinstance(metrics, dict) else metrics
    return source.has("events", "monitors") or ReportSource(each).first_has("units")


def read(source: ReportSource) -> Report:
    file = msgspec.convert(source.document, _File)
    metrics = file.metrics
    items: list[Item] = []
    named = metrics.items() if isinstance(metrics, dict) else [(m.name, m) for m in metrics]
    for name, metric in named:
        if samples := [value for value in metric.values or [metric.value] if value is not None]:
            items.append(build_result(name, VALUE, metric.units, samples=samples))
        else:
            items.append(omission_note(name, "it has no value"))
    return build_report(
        FORMAT,
        items,
        measured_at=parse_time(file.date),
        commit=file.revision,
        events=list(map(_event_type, file.events)),
        logs=[_log(entries) for entries in [*file.logs, file.log] if entries],
    )


def _event_type(event: _Event) -> EventType:
    unit = "B" if event.name.startswith("malloc.") else ""
    return EventType(event.name, event.description, event.statistic, unit)


def _log(entries: list[LogEntry]) -> EventLog:
    """Build a log named for the format, since the file does not name its script."""
    start = min(entry.microseconds for entry in entries)
    return EventLog(FORMAT, [LogEntry(e.microseconds - start, e.event, e.value) for e in entries])
