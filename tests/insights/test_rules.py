"""The pure rules, on worked cases and on seeded random ones."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.cases.enums import EventKind
from triage.insights.facts import TEAM, BacklogFlow, BacklogStage, FactMeasure
from triage.insights.figures.forecast import Week, forecast
from triage.insights.figures.periods import DAY, DateRange
from triage.insights.figures.survival import Times
from triage.insights.replay import facts_of
from triage.insights.trail import Trail, TrailAnalysis, TrailAssignment, TrailStep

TODAY, START = date(2026, 3, 4), datetime(2026, 1, 1, tzinfo=UTC)
ticks = st.lists(st.integers(0, 60), min_size=1)
percents = st.sampled_from([50, 90])


@given(ticks, percents)
def test_with_every_bug_finished_the_estimate_is_the_plain_percentile(times, percent):
    estimate = Times(Counter(times), Counter()).percentile(percent)
    nearest_rank = sorted(times)[ceil(len(times) * percent / 100) - 1]
    assert (estimate.days, estimate.reached) == (nearest_rank / 10, True)


@given(ticks, ticks, percents)
def test_an_unfinished_bug_is_never_taken_for_a_finished_one(finished, unfinished, percent):
    estimate = Times(Counter(finished), Counter(unfinished)).percentile(percent)
    as_if_finished = Times(Counter(finished + unfinished), Counter()).percentile(percent)
    if estimate is None:
        assert max(finished + unfinished) < 10
        return
    assert estimate.days >= as_if_finished.days
    assert estimate.reached or estimate.days == max(finished + unfinished) / 10


def test_without_bugs_there_is_no_estimate():
    assert Times(Counter(), Counter()).percentile(50) is None


@given(st.dates(date(2000, 1, 1), date(2100, 1, 1)), st.integers(0, 3000))
def test_steps_cover_a_span_once_and_whole_months_lie_within_it(first, length):
    span = DateRange(first, first + length * DAY)
    steps, months = span.steps(), span.whole_months()
    assert (steps[0].first, steps[-1].last) == span
    assert all(earlier.last + DAY == later.first for earlier, later in pairwise(steps))
    assert len(steps) <= 38
    assert span.days - months.days <= 60
    if months.days:
        assert (months.first.day, (months.last + DAY).day, months.overlap(span)) == (1, 1, months)


def test_a_shrinking_backlog_clears_within_a_range():
    # Gains of 1, 3, 1, 3: a mean of 2, a deviation of 1.155, a margin of 1.638 * 1.155 / 2 = 0.946.
    # 20 / 2 weeks = 70 days; 20 / 2.946 weeks = 47.5 days; 20 / 1.054 weeks = 132.8 days.
    # (20 arrived - 4 dropped) / 24 decided * 6 profilers = 4.
    result = forecast(20, TODAY, [Week(5, 5, 1), Week(5, 7, 1)] * 2, profilers=6)
    days = [(day - TODAY).days for day in (result.earliest, result.clears_on, result.latest)]
    assert (days, result.profilers_needed) == ([48, 70, 133], 4)


@pytest.mark.parametrize(
    ("backlog", "weeks", "words"),
    [
        (9, [Week(9, 9, 0)] * 3, "Too little has happened"),
        (9, [Week(1, 1, 0)] * 4, "Too little has happened"),
        (9, [Week(3, 3, 0)] * 4, "does not clear: it stays level."),
        (9, [Week(3, 0, 0)] * 4, "grows by 3 a week. Too few bugs were decided"),
        (9, [Week(0, 9, 0), Week(8, 0, 0)] * 2, "at worst not at all"),
        (9, [Week(0, 8, 0), Week(9, 0, 0)] * 2, "grows by 0.5 a week. At best it clears by"),
        (10**6, [Week(3, 4, 0)] * 4, "does not clear within five years"),
        (0, [Week(3, 3, 0)] * 4, "The backlog is clear."),
    ],
)
def test_the_forecast_claims_no_more_than_it_knows(backlog, weeks, words):
    assert words in forecast(backlog, TODAY, weeks, profilers=2).description


@given(st.integers(0, 10**5), st.lists(st.builds(Week, *[st.integers(0, 50)] * 3), max_size=20))
def test_a_forecasts_dates_are_in_order(backlog, weeks):
    result = forecast(backlog, TODAY, weeks, profilers=3)
    dates = [day or date.max for day in (TODAY, result.earliest, result.clears_on, result.latest)]
    assert dates == sorted(dates)
    assert (result.outlook == "clears") == ("clears around" in result.description)


# The kinds that the replay tells apart, and one that it does not.
STEP_KINDS = [
    *(EventKind.INHERITED, EventKind.ASSIGNED, EventKind.PARKED, EventKind.UNPARKED),
    *(EventKind.ANALYZED, EventKind.APPROVED, EventKind.CONFIRMED, EventKind.SENT_BACK),
    *(EventKind.CLOSED, EventKind.TAGGED),
]


@st.composite
def trails(draw):
    steps, number, now = [], 1, START
    for index in range(draw(st.integers(1, 15))):
        number += draw(st.integers(0, 5)) == 5
        now += timedelta(hours=draw(st.integers(0, 200)))
        kind = draw(st.sampled_from(STEP_KINDS))
        stage = draw(
            st.sampled_from(
                [
                    None,
                    BacklogStage.WAITING,
                    BacklogStage.ASSIGNED,
                    BacklogStage.ASKING,
                    BacklogStage.ANALYZED,
                ]
            )
        )
        occurred_at = now - timedelta(hours=draw(st.integers(-5, 100)))
        steps.append(
            TrailStep(number, kind, stage, occurred_at, now, TrailAnalysis(index + 1, 1, "a"), "b")
        )
    return Trail(steps=steps, assignments=[TrailAssignment(1, START, None)])


def total(facts, measure, *keys, day=date.max):
    return sum(
        amount
        for fact, amount in facts.items()
        if (fact.measure, fact.owner) == (measure, TEAM) and fact.day <= day
        if not keys or fact.key in keys
    )


@given(trails())
def test_on_any_day_the_backlog_is_what_came_less_what_went(trail):
    facts = facts_of(trail, UTC)
    for day in {fact.day for fact in facts}:
        came = total(
            facts,
            FactMeasure.FLOW,
            BacklogFlow.INHERITED,
            BacklogFlow.NEW,
            BacklogFlow.RETURNED,
            day=day,
        )
        went = total(facts, FactMeasure.FLOW, BacklogFlow.DECIDED, BacklogFlow.DROPPED, day=day)
        places = [total(facts, FactMeasure.MOVES, stage, day=day) for stage in BacklogStage]
        assert came - went == sum(places) <= 1
        assert min(places) >= 0
    assert total(facts, FactMeasure.AGES) == total(facts, FactMeasure.MOVES)


@given(trails(), st.sampled_from([EventKind.APPROVED, EventKind.CONFIRMED, EventKind.SENT_BACK]))
def test_an_undone_decision_changes_no_fact(trail, kind):
    before, last = facts_of(trail, UTC), trail.steps[-1]
    trail.steps += [
        last._replace(kind=kind, stage=None, is_void=True),
        last._replace(kind=EventKind.ASSIGNED, stage=BacklogStage.ASSIGNED),
        last._replace(kind=EventKind.UNDONE),
    ]
    assert facts_of(trail, UTC) == before
