"""Date ranges, and their division into weeks, months or years for charts."""

from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)


class Unit(StrEnum):
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


class DateRange(NamedTuple):
    """A range of days that includes both ends."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return max((self.last - self.first).days + 1, 0)

    @property
    def unit(self) -> Unit:
        if self.days <= 27 * 7:
            return Unit.WEEK
        return Unit.MONTH if self.days <= 3 * 366 else Unit.YEAR

    def steps(self) -> list["DateRange"]:
        """Split into calendar weeks, months or years. The first and last may be partial."""
        steps, first = [], self.first
        while first <= self.last:
            following = _start_of_next(self.unit, first)
            steps.append(DateRange(first, min(following - DAY, self.last)))
            first = following
        return steps

    def whole_months(self) -> "DateRange":
        """Return the part that consists of whole months, which may be empty."""
        first = _start_of_next(Unit.MONTH, self.first - DAY)
        return DateRange(first, (self.last + DAY).replace(day=1) - DAY)

    def last_weeks(self, most: int) -> list["DateRange"]:
        """Return up to `most` seven-day ranges counted back from the end, oldest first."""
        ends = (self.last - back * WEEK for back in reversed(range(min(self.days // 7, most))))
        return [DateRange(end - WEEK + DAY, end) for end in ends]

    def overlap(self, other: "DateRange") -> "DateRange":
        return DateRange(max(self.first, other.first), min(self.last, other.last))


def monday_of(day: date) -> date:
    return day - day.weekday() * DAY


def axis_label(day: date, unit: Unit) -> str:
    labels = {Unit.WEEK: f"{day.day} {day:%b}", Unit.MONTH: f"{day:%b %Y}", Unit.YEAR: f"{day:%Y}"}
    return labels[unit]


def format_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _start_of_next(unit: Unit, day: date) -> date:
    if unit is Unit.WEEK:
        return monday_of(day) + WEEK
    if unit is Unit.MONTH and day.month < 12:
        return date(day.year, day.month + 1, 1)
    return date(day.year + 1, 1, 1)
