"""Builds all of the team's figures for one selection."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from triage.cases.schemes.current_scheme import current_scheme
from triage.core import clock
from triage.insights import people
from triage.insights.facts import Flow, Measure, Place, Tally, combined, tick_at
from triage.insights.figures import flow, outcomes
from triage.insights.figures.figure import Axis, Figure
from triage.insights.figures.forecast import MOST_WEEKS, Forecast, Week, forecast
from triage.insights.figures.outcomes import Duration, Ratio
from triage.insights.figures.periods import DAY, Span
from triage.insights.hints import hints_figure
from triage.insights.selection import InsightsFilter, Selection, select
from triage.insights.sums import Sums
from triage.insights.upkeep import catch_up_briefly

_CLOCKS = (Measure.TO_ANALYSIS, Measure.TO_DECISION, Measure.ASKING)
_OVER_TIME = (Measure.FLOW, Measure.MOVES, *_CLOCKS, Measure.REVIEWS, Measure.PRIORITIES)


class Totals(BaseModel):
    opening_backlog: int = Field(description="With what was inherited during the period.")
    arrivals: int
    completions: int
    backlog: int = Field(description="At the end of the period.")
    time_to_analysis: Duration
    time_to_decision: Duration
    time_asking: Duration
    sent_back: Ratio
    agreement: Ratio
    fixed: Ratio


@dataclass(frozen=True)
class Overview:
    selection: Selection
    component: str
    # False while part of the audit trail has yet to be summed.
    is_current: bool
    totals: Totals
    forecast: Forecast
    sections: dict[str, list[Figure]]

    @property
    def figures(self) -> list[Figure]:
        return [figure for figures in self.sections.values() for figure in figures]


def overview(wanted: InsightsFilter) -> Overview:
    is_current = catch_up_briefly()
    selection, sums = select(wanted), Sums.of(wanted.component)
    span, today, now = selection.span, clock.today(), tick_at(clock.now())
    axis, tallies = Axis.of_span(span), sums.by_step(span.steps(), _OVER_TIME)
    whole = sums.within(span, (Measure.FATES, *people.WORK))
    present = sums.through(today, (Measure.AGES, Measure.IN_HAND))
    opening = sums.through(span.first - DAY, [Measure.MOVES])[Measure.MOVES]
    outlook = _forecast(sums, span, opening, combined(tallies, Measure.MOVES))
    served = () if wanted.component else people.days_served(span)
    choices = current_scheme().choices
    sections = {
        "Flow": [
            flow.flow_figure(axis, tallies),
            flow.backlog_figure(axis, opening, tallies),
            flow.ages_figure(present[Measure.AGES], today),
            flow.forecast_figure(outlook, span.last),
        ],
        "Time": [outcomes.time_figure(axis, tallies, measure, now) for measure in _CLOCKS],
        "Outcomes": [
            outcomes.sent_back_figure(axis, tallies),
            outcomes.agreement_figure(axis, tallies),
            outcomes.priorities_figure(combined(tallies, Measure.PRIORITIES), choices),
            outcomes.fixed_figure(whole[Measure.FATES], choices),
            hints_figure(span, wanted.component),
        ],
        "Profilers": people.load_figures(whole, present[Measure.IN_HAND], served),
    }
    totals = _totals(opening.total(), tallies, whole[Measure.FATES], now)
    return Overview(selection, wanted.component, is_current, totals, outlook, sections)


def _totals(before: int, tallies: Sequence[Tally], fates: Counter[str], now: int) -> Totals:
    flows = combined(tallies, Measure.FLOW)
    to_analysis, to_decision, asking = (Duration.of(combined(tallies, m), now) for m in _CLOCKS)
    return Totals(
        opening_backlog=before + flows[Flow.INHERITED],
        arrivals=flow.arrivals(flows),
        completions=flow.completions(flows),
        backlog=before + combined(tallies, Measure.MOVES).total(),
        time_to_analysis=to_analysis,
        time_to_decision=to_decision,
        time_asking=asking,
        sent_back=outcomes.sent_back(combined(tallies, Measure.REVIEWS)),
        agreement=outcomes.agreement(combined(tallies, Measure.PRIORITIES)),
        fixed=outcomes.fixed(fates),
    )


def _forecast(sums: Sums, span: Span, opening: Counter[str], moves: Counter[str]) -> Forecast:
    backlog = sum(opening[place] + moves[place] for place in Place if place is not Place.PARKED)
    steps = span.last_weeks(MOST_WEEKS)
    flows = [tally[Measure.FLOW] for tally in sums.by_step(steps, [Measure.FLOW])]
    weeks = [Week(flow.arrivals(each), each[Flow.DECIDED], each[Flow.DROPPED]) for each in flows]
    recent = Span(steps[0].first, span.last) if steps else span
    turns = (Measure.ASSIGNMENTS, Measure.ANALYSES)
    workers, days = people.members_in(sums.within(recent, turns), turns), people.days_served(recent)
    return forecast(backlog, span.last, weeks, sum(days[each] for each in workers) / recent.days)
