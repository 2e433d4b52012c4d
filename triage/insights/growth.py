"""One profiler's private figures. Callers must pass the requesting member, never another."""

from dataclasses import dataclass

from triage.cases.schemes.current_scheme import current_scheme
from triage.core import clock
from triage.core.charts import ChartKind
from triage.insights import people
from triage.insights.aggregation import catch_up_briefly
from triage.insights.facts import FactMeasure, sum_tallies, tick_at
from triage.insights.figures import outcomes
from triage.insights.figures.figure import Figure, FigureAxis
from triage.insights.selection import InsightsSelection, Period, TimeFilter, resolve_filter
from triage.insights.sums import Sums
from triage.people.accounts.models import Member

_PRIVATE = (FactMeasure.TO_ANALYSIS, FactMeasure.REVIEWS, FactMeasure.PRIORITIES)


class GrowthFilter(TimeFilter):
    # One person handles too few bugs for a shorter period to show a trend.
    period: Period = Period.YEAR


@dataclass(frozen=True)
class Growth:
    selection: InsightsSelection
    is_current: bool
    figures: list[Figure]


def growth_of(member: Member, wanted: GrowthFilter) -> Growth:
    is_current = catch_up_briefly()
    selection = resolve_filter(wanted)
    axis, steps = FigureAxis.of_span(selection.span), selection.span.steps()
    own = Sums.of(owner=member.id).by_step(steps, _PRIVATE)
    work = Sums.of().by_step(steps, people.WORK)
    assigned, analyses, minutes = (
        [tally[measure][str(member.id)] for tally in work] for measure in people.WORK
    )
    figures = [
        people.work_figure(axis, assigned, analyses, ChartKind.GROUPED_BARS),
        outcomes.time_figure(axis, own, FactMeasure.TO_ANALYSIS, tick_at(clock.now())),
        outcomes.sent_back_figure(axis, own),
        outcomes.agreement_figure(axis, own),
        outcomes.priorities_figure(
            sum_tallies(own, FactMeasure.PRIORITIES), current_scheme().choices
        ),
        people.hours_figure(axis, minutes, ChartKind.GROUPED_BARS),
    ]
    return Growth(selection, is_current, figures)
