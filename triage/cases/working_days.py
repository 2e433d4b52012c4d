"""Date arithmetic in working days, for due dates."""

from collections.abc import Container
from datetime import date, timedelta

_SATURDAY = 5


def is_working_day(day: date, days_off: Container[date]) -> bool:
    return day.weekday() < _SATURDAY and day not in days_off


def add_working_days(day: date, count: int, days_off: Container[date] = ()) -> date:
    while count > 0:
        day += timedelta(days=1)
        count -= is_working_day(day, days_off)
    return day


def working_days_between(first: date, last: date, days_off: Container[date] = ()) -> int:
    """Count the working days after `first`, up to and including `last`."""
    days = (first + timedelta(days=offset + 1) for offset in range((last - first).days))
    return sum(is_working_day(day, days_off) for day in days)
