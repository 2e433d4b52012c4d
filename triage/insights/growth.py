"""One profiler's private figures. Callers must pass the requesting member, never another."""

from dataclasses import dataclass

from triage.cases.schemes.current_scheme import current_scheme
from triage.core import clock
from triage.core.charts import Kind
from triage.insights import people
from triage.insights.facts import Measure, combined, tick_at
from triage.insights.figures import outcomes
from triage.insights.figures.figure import Axis, Figure
from triage.insights.selection import Period, Selection, TimeFilter, select
from triage.insights.sums import Sums
from triage.insights.upkeep import catch_up_briefly
from triage.people.accounts.models import Member

_PRIVATE = (Measure.TO_ANALYSIS, Measure.REVIEWS, Measure.PRIORITIES)


class GrowthFilter(TimeFilter):
    # One person handles too few bugs for a shorter period to show a trend.
    period: Period = Period.YEAR


@dataclass(frozen=True)
class Growth:
    selection: Selection
    is_current: bool
    figures: list[Figure]


def growth_of(member: Member, wanted: GrowthFilter) -> Growth:
    is_current = catch_up_briefly()
    selection = select(wanted)
    axis, steps = Axis.of_span(selection.span), selection.span.steps()
    own = Sums.of(owner=member.id).by_step(steps, _PRIVATE)
    work = Sums.of().by_step(steps, people.WORK)
    assigned, analyses, minutes = (
        [tally[measure][str(member.id)] for tally in work] for measure in people.WORK
    )
    figures = [
        people.work_figure(axis, assigned, analyses, Kind.GROUPED_BARS),
        outcomes.time_figure(axis, own, Measure.TO_ANALYSIS, tick_at(clock.now())),
        outcomes.sent_back_figure(axis, own),
        outcomes.agreement_figure(axis, own),
        outcomes.priorities_figure(combined(own, Measure.PRIORITIES), current_scheme().choices),
        people.hours_figure(axis, minutes, Kind.GROUPED_BARS),
    ]
    return Growth(selection, is_current, figures)
