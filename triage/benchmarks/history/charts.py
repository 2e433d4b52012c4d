"""Builds the chart of a metric's history, for the pages of metrics, alerts and bugs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from flask import url_for

from triage.benchmarks.alerts.models import Alert, SeriesChange
from triage.benchmarks.alerts.queries import active_changes, select_changes
from triage.benchmarks.history.series import SeriesValue
from triage.benchmarks.history.window import Window, window_around
from triage.benchmarks.models import Commit, Metric, Project
from triage.core.charts.traces import Dot, Trace, TraceAxis, TraceMarker, Traces
from triage.core.dates import day
from triage.core.db import db
from triage.toolkit.reports.amounts import display_unit, format_amount, format_change
from triage.toolkit.reports.comparison import Effect

TONES = {Effect.REGRESSION: "danger", Effect.IMPROVEMENT: "success", Effect.CHANGE: "warning"}

_LABELS_AT = (0.12, 0.5, 0.88)


@dataclass(frozen=True)
class ChartedChange:
    change: SeriesChange
    # None once its reports are erased.
    chart: Traces | None


def history_chart(
    project: Project, metric: Metric, window: Window, changes: Iterable[SeriesChange]
) -> Traces | None:
    """Build the chart. With only one system, it shows the spread and links points to reports."""
    if not window.lines:
        return None
    places = {commit.position: index for index, commit in enumerate(window.commits)}
    typical = median(abs(each.value) for _, points in window.lines for each in points)
    scale, unit = display_unit(typical, metric.unit)

    def dot(point: SeriesValue) -> Dot:
        x, y = places[point.position], point.value / scale
        if len(window.lines) > 1:
            return Dot(x, y)
        low, high = (edge and edge / scale for edge in (point.low, point.high))
        title = f"{format_amount(point.value, metric.unit)} at {_caption(window.commits[x])}"
        link = url_for("reports.detail", name=project.name, report_id=point.report_id)
        return Dot(x, y, low, high, title, link)

    traces = [
        Trace(series.system.name, list(map(dot, points)), colour)
        for colour, (series, points) in enumerate(window.lines, start=1)
    ]
    marks = [
        TraceMarker(places[each.commit.position] - 0.5, _describe(each), TONES[each.effect])
        for each in changes
        if places.get(each.commit.position)
    ]
    axis = TraceAxis(-0.5, len(window.commits) - 0.5, date_labels(window.commits))
    description = f"{metric.title} over {len(window.commits)} commits"
    return Traces(description, axis, traces, marks, unit)


def date_labels(commits: Sequence[Commit]) -> list[tuple[int, str]]:
    indexes = sorted({round(share * (len(commits) - 1)) for share in _LABELS_AT})
    return [(index, day(commits[index].committed_at)) for index in indexes]


def charted_changes(alert: Alert, count: int) -> list[ChartedChange]:
    """Return the alert's `count` worst changes, each with its chart."""
    worst = db.session.scalars(select_changes(alert).limit(count)).all()
    marked = active_changes([change.series_id for change in worst])
    charted = []
    for change in worst:
        window = window_around(change.series, change.commit.position)
        marks = (each for each in marked if each.series_id == change.series_id)
        chart = history_chart(alert.project, change.series.metric, window, marks)
        charted.append(ChartedChange(change, chart))
    return charted


def _caption(commit: Commit) -> str:
    return f"{commit.short_name}, {day(commit.committed_at)}"


def _describe(change: SeriesChange) -> str:
    system = change.series.system.name
    return f"{format_change(change.size)} on {system}, from {_caption(change.commit)}"
