"""Charts a run's statistics and events on one time axis, optionally with a second run."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.core.charts.model import nice_ticks
from triage.core.charts.traces import Dot, Lanes, Trace, TraceAxis, TraceMarker, Traces
from triage.toolkit.reports.amounts import display_unit, format_amount
from triage.toolkit.reports.log_charts import ChartedRun
from triage.toolkit.reports.model import EventType
from triage.toolkit.reports.units import SECONDS

_MAX_STATISTICS = 12
_MAX_LANES = 30
# Events that happen more often would hide the line. They are in the lanes alone.
_MAX_MARKS = 24


@dataclass(frozen=True)
class RunCharts:
    statistics: list[tuple[EventType, Traces]]
    events: Lanes | None
    # How many statistics and kinds of event there was no room for.
    left_out: int


def run_charts(runs: Sequence[tuple[str, ChartedRun]], events: Sequence[EventType]) -> RunCharts:
    """Build the charts. Each of `runs` is a pair of a name and a run."""
    length = max(run.seconds for _, run in runs)
    times = [tick for tick in nice_ticks(0, length) if tick <= length]
    axis = TraceAxis(0, length, [(time, format_amount(time, SECONDS)) for time in times])
    kinds = {event.name: event for event in events}
    statistics = list(dict.fromkeys(name for _, run in runs for name in run.statistics))
    moments = list(dict.fromkeys(name for _, run in runs for name in run.moments))
    lanes = [
        (_lane_name(name, runs), [axis.thinned(run.moments.get(name, [])) for _, run in runs])
        for name in moments[:_MAX_LANES]
    ]
    marks, names = _marks(runs[0][1]), [name for name, _ in runs]
    return RunCharts(
        [(kinds[n], _chart(kinds[n], runs, axis, marks)) for n in statistics[:_MAX_STATISTICS]],
        Lanes("When each event happened", axis, names, lanes) if lanes else None,
        len(statistics[_MAX_STATISTICS:]) + len(moments[_MAX_LANES:]),
    )


def _chart(
    kind: EventType,
    runs: Sequence[tuple[str, ChartedRun]],
    axis: TraceAxis,
    marks: list[TraceMarker],
) -> Traces:
    levels = [(name, run.statistics.get(kind.name, [])) for name, run in runs]
    peak = max(abs(value) for _, line in levels for _, value in line)
    scale, unit = display_unit(peak, kind.unit)
    traces = [
        Trace(name, [Dot(time, value / scale) for time, value in line], colour)
        for colour, (name, line) in enumerate(levels, start=1)
        if line
    ]
    description = f"{kind.name} over the run, up to {format_amount(peak, kind.unit)}"
    return Traces(description, axis, traces, marks, unit)


def _marks(run: ChartedRun) -> list[TraceMarker]:
    marks: list[TraceMarker] = []
    for name, times in sorted(run.moments.items(), key=lambda item: len(item[1])):
        if len(marks) + len(times) <= _MAX_MARKS:
            marks += (TraceMarker(at, f"{name} at {format_amount(at, SECONDS)}") for at in times)
    return marks


def _lane_name(name: str, runs: Sequence[tuple[str, ChartedRun]]) -> str:
    counts = (f"{len(run.moments.get(name, [])):,}" for _, run in runs)
    return f"{name} ({' and '.join(counts)})"
