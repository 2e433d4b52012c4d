"""Calculates when a digest is due.

A week is identified by its Monday and gets one digest, even if the day, hour or zone changes.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

WEEK = timedelta(weeks=1)
_GRACE = timedelta(days=1)


@dataclass(frozen=True)
class Schedule:
    weekday: int
    at: time
    zone: ZoneInfo

    def week_of(self, moment: datetime) -> date:
        day = moment.astimezone(self.zone).date()
        return day - timedelta(days=day.weekday())

    def time_in(self, week: date) -> datetime:
        """Return the send time: an hour later if DST skips it, the first if DST repeats it."""
        day = week + timedelta(days=self.weekday)
        return datetime.combine(day, self.at, self.zone).astimezone(UTC)

    def latest_week(self, now: datetime) -> date:
        """Return the latest week whose send time has passed."""
        week = self.week_of(now)
        return week if self.time_in(week) <= now else week - WEEK

    def due_week(self, now: datetime, *, since: datetime, last_week: date | None) -> date | None:
        """Return the week whose digest is due. One that is days late counts as this week's."""
        week = self.latest_week(now)
        if self.time_in(week) < since or (last_week and week <= last_week):
            return None
        return week if now - self.time_in(week) < _GRACE else self.week_of(now)

    def next_time(self, now: datetime, *, since: datetime, last_week: date | None) -> datetime:
        if self.due_week(now, since=since, last_week=last_week):
            return now
        return self.time_in(max(self.latest_week(now), last_week or date.min) + WEEK)
