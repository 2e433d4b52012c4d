"""The filters that select the days and components that the figures cover."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from triage.cases.lists.filters import FilterText, QueryArguments
from triage.core import clock
from triage.core.db import db
from triage.core.db.schema import installed_at
from triage.insights.figures.periods import WEEK, DateRange, format_day, monday_of
from triage.insights.sums import Sums
from triage.lib.errors import InputError
from triage.lib.ids import MAX_ID
from triage.people.pool.models import Iteration
from triage.people.pool.terms import current_iteration

Day = Annotated[date, Field(ge=date(2000, 1, 1))]


class Period(StrEnum):
    FOUR_WEEKS = "4w"
    TWELVE_WEEKS = "12w"
    HALF_YEAR = "26w"
    YEAR = "52w"
    ALL = "all"

    @property
    def weeks(self) -> int | None:
        return None if self is Period.ALL else int(self.removesuffix("w"))


class TimeFilter(QueryArguments):
    period: Period = Field(Period.TWELVE_WEEKS, description="Unless an iteration or day is given.")
    iteration: int | None = Field(None, ge=1, le=MAX_ID, description="Its id.")
    since: Day | None = Field(None, description="The first day.")
    until: Day | None = Field(None, description="The last day.")

    @property
    def uses_period(self) -> bool:
        return not (self.iteration or self.since or self.until)


class InsightsFilter(TimeFilter):
    component: FilterText = Field("", description="A pattern, such as Core::Layout*.")


@dataclass(frozen=True)
class InsightsSelection:
    span: DateRange
    iteration: Iteration | None

    @property
    def description(self) -> str:
        return f"{format_day(self.span.first)} to {format_day(self.span.last)}"


def resolve_filter(wanted: TimeFilter) -> InsightsSelection:
    """Resolve the filter to dates. Days before our records began are excluded, not shown as 0."""
    today = clock.today()
    iteration = _iteration(wanted.iteration) if wanted.iteration else None
    first, last = date.min, today
    if iteration:
        # The current iteration continues past its end date.
        first = iteration.starts_on
        last = today if iteration == current_iteration() else min(iteration.ends_on, today)
    elif wanted.uses_period and wanted.period.weeks:
        first = monday_of(today) - (wanted.period.weeks - 1) * WEEK
    if wanted.until and wanted.until < first:
        raise InputError(f"The iteration began later, on {format_day(first)}.", field="until")
    last = min(last, wanted.until or last)
    if wanted.since and wanted.since > last:
        raise InputError(f"Choose a first day no later than {format_day(last)}.", field="since")
    first = max(first, wanted.since or first, _records_began())
    return InsightsSelection(DateRange(min(first, last), last), iteration)


def _iteration(number: int) -> Iteration:
    if iteration := db.session.get(Iteration, number):
        return iteration
    raise InputError(f"There is no iteration {number}.", field="iteration")


def _records_began() -> date:
    installed_on = clock.day_of(installed_at())
    return min(installed_on, Sums.of().first_day() or installed_on)
