"""Formats dates and durations for pages, emails and commands, in the team's time zone."""

from datetime import date, datetime, timedelta, tzinfo

from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.lib.text import pluralize

_UNITS = (
    ("day", timedelta(days=1)),
    ("hour", timedelta(hours=1)),
    ("minute", timedelta(minutes=1)),
)


def ago(then: datetime, now: datetime | None = None) -> str:
    age = (now or clock.now()) - then
    if age >= timedelta(days=730):
        return f"{age.days // 365} years ago"
    for unit, length in _UNITS:
        if age >= length:
            return f"{pluralize(age // length, unit)} ago"
    return "just now"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def day(value: date, zone: tzinfo | None = None) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(zone or current_settings(AppSettings).timezone)
    return f"{value.day} {value:%b %Y}"


def moment(value: datetime) -> str:
    return f"{day(value)}, {value.astimezone(current_settings(AppSettings).timezone):%H:%M %Z}"
