"""Figures on the backlog: arrivals and completions, size, ages and the forecast."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import accumulate

from triage.core.charts import Kind
from triage.insights.facts import Flow, Measure, Place, Tally, combined, unpair
from triage.insights.figures.figure import Axis, Column, Figure
from triage.insights.figures.forecast import MOST_WEEKS, Forecast
from triage.insights.figures.periods import WEEK, Unit
from triage.lib.text import counted

_PLACES = {
    Place.PARKED: ("Parked", 6),
    Place.WAITING: ("Waiting", 2),
    Place.ASSIGNED: ("Assigned", 1),
    Place.ASKING: ("Asking", 4),
    Place.ANALYZED: ("Analyzed", 3),
}
# The age groups, each with its lower bound in days.
_AGES = {
    "Under a week": 0,
    "1 to 2 weeks": 7,
    "2 to 4 weeks": 14,
    "4 to 12 weeks": 28,
    "12 to 52 weeks": 84,
    "Older": 364,
}


def arrivals(flow: Mapping[str, int]) -> int:
    return flow[Flow.NEW] + flow[Flow.RETURNED]


def completions(flow: Mapping[str, int]) -> int:
    return flow[Flow.DECIDED] + flow[Flow.DROPPED]


def flow_figure(axis: Axis, tallies: Sequence[Tally]) -> Figure:
    flows, total = [tally[Measure.FLOW] for tally in tallies], combined(tallies, Measure.FLOW)
    summary = f"{counted(arrivals(total), 'arrival')}, {counted(completions(total), 'completion')}."
    if inherited := total[Flow.INHERITED]:
        summary += f" {counted(inherited, 'bug')} inherited as opening backlog."
    return axis.figure(
        "flow",
        "Arrivals and completions",
        summary,
        Kind.GROUPED_BARS,
        Column("arrivals", "Arrivals", list(map(arrivals, flows)), 2),
        Column("completions", "Completions", list(map(completions, flows)), 1),
        *(Column(way, way.capitalize(), [flow[way] for flow in flows]) for way in Flow),
    )


def backlog_figure(axis: Axis, opening: Counter[str], tallies: Sequence[Tally]) -> Figure:
    sizes = {
        place: list(
            accumulate((tally[Measure.MOVES][place] for tally in tallies), initial=opening[place])
        )
        for place in _PLACES
    }
    before, *totals = map(sum, zip(*sizes.values(), strict=True))
    return axis.figure(
        "backlog",
        "Backlog by state",
        f"{counted(totals[-1], 'bug')} at the end of the period, {before:,} before it.",
        Kind.STACKED_AREAS,
        *(Column(place, name, sizes[place][1:], hue) for place, (name, hue) in _PLACES.items()),
        Column("total", "Total", totals),
    )


def ages_figure(ages: Counter[str], today: date) -> Figure:
    counts, oldest = {place.value: [0] * len(_AGES) for place in _PLACES}, 0
    beginnings = list(_AGES.values())
    for key, count in ages.items():
        where, since = unpair(key)
        age = max((today - date.fromisoformat(since)).days, 0)
        counts[where][bisect_right(beginnings, age) - 1] += count
        oldest = max(oldest, age)
    summary = f"{counted(ages.total(), 'bug')} today; the oldest for {counted(oldest, 'day')}."
    return Axis.of_names("age", "Age", list(_AGES)).figure(
        "ages",
        "Ages in the backlog",
        summary if ages else "The backlog is empty today.",
        Kind.STACKED_ROWS,
        *(Column(place, name, counts[place], hue) for place, (name, hue) in _PLACES.items()),
        Column("total", "Total", list(map(sum, zip(*counts.values(), strict=True)))),
    )


def forecast_figure(forecast: Forecast, day: date) -> Figure:
    weeks = range(0 if forecast.pace is None else MOST_WEEKS + 1)
    pace, margin = forecast.pace or 0, forecast.margin or 0

    def backlog_at(pace: float) -> list[int]:
        return [max(round(forecast.backlog - pace * week), 0) for week in weeks]

    return Axis.of_days("day", "Day", [day + week * WEEK for week in weeks], Unit.WEEK).figure(
        "forecast",
        "Forecast",
        forecast.in_words,
        Kind.LINES,
        Column("worst", "At worst", backlog_at(pace - margin), 2, is_dashed=True),
        Column("expected", "At this pace", backlog_at(pace), 1),
        Column("best", "At best", backlog_at(pace + margin), 3, is_dashed=True),
    )
