"""Charts a test case's history up to the baseline, with the pull request's result."""

import math

from triage.benchmarks.history.charts import date_labels
from triage.benchmarks.history.metrics import metric_key, metrics_of
from triage.benchmarks.history.series import series_of
from triage.benchmarks.history.window import Window, window_before
from triage.core.charts.traces import Dot, Trace, TraceAxis, Traces
from triage.pulls.findings import ComparedCase
from triage.pulls.gate import short_sha
from triage.pulls.models import SystemVerdict
from triage.toolkit.reports.amounts import display_unit, format_amount
from triage.toolkit.reports.comparison import MetricDifference
from triage.toolkit.reports.model import Result
from triage.toolkit.reports.units import in_unit

_MAX_CHARTS = 6
_COMMITS = 40


def case_charts(
    verdict: SystemVerdict, case: ComparedCase
) -> list[tuple[MetricDifference, Traces]]:
    if (base := verdict.base_report) is None:
        return []
    shown = case.differences[:_MAX_CHARTS]
    metrics = metrics_of(base.project_id, [each.base for each in shown])
    charts = []
    for each in shown:
        metric = metrics.get(metric_key(each.base))
        # The history may be in another unit than the comparison.
        if metric and (unit := in_unit(Result("", "", metric.unit, 1), each.head.unit)):
            series = [one for one in series_of(metric) if one.system_id == base.system_id]
            window = window_before(series, base.commit.position + 1, _COMMITS)
            if window.lines:
                charts.append((each, _chart(each, window, verdict.run.commit, unit.value)))
    return charts


def _chart(found: MetricDifference, window: Window, commit: str, factor: float) -> Traces:
    head, count = found.head, len(window.commits)
    scale, unit = display_unit(found.base.value or head.value, head.unit)
    values = [each.value * factor for each in window.lines[0][1]]
    history = [
        Dot(x, value / scale, title=f"{format_amount(value, head.unit)} at {at.short_name}")
        for x, (at, value) in enumerate(zip(window.commits, values, strict=True))
    ]
    result = f"{format_amount(head.value, head.unit)} at {short_sha(commit)}"
    traces = [
        Trace("Before it", history),
        Trace("This pull request", [Dot(count, head.value / scale, title=result)], colour=2),
    ]
    if all(map(math.isfinite, found.usual)):
        level, low, high = (value / scale for value in (found.base.value, *found.usual))
        band = [Dot(x, level, low, high) for x in (-0.5, count + 0.5)]
        traces.insert(0, Trace("Usual range", band, colour=6))
    description = f"{head.metric} over {count} commits, and then {result}"
    axis = TraceAxis(-0.5, count + 0.5, date_labels(window.commits))
    return Traces(description, axis, traces, (), unit)
