"""Forecasts when the backlog will clear, and how many profilers would keep it from growing."""

from collections.abc import Sequence
from datetime import date, timedelta
from enum import StrEnum
from math import ceil, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from pydantic import BaseModel, Field

from triage.insights.figures.periods import format_day
from triage.lib.text import pluralize

MAX_WEEKS = 12
MIN_WEEKS = 4
MIN_BUGS = 10
_MIN_DECISIONS = 5
_HORIZON = timedelta(days=5 * 365)
# The 90th percentile of Student's t, by the number of weeks: an 80% interval for their mean.
_T = {4: 1.638, 5: 1.533, 6: 1.476, 7: 1.440, 8: 1.415, 9: 1.397, 10: 1.383, 11: 1.372, 12: 1.363}


class Week(NamedTuple):
    arrived: int
    decided: int
    dropped: int


class Outlook(StrEnum):
    TOO_FEW = "too_few"
    CLEAR = "clear"
    CLEARS = "clears"
    DOES_NOT_CLEAR = "does_not_clear"


class Forecast(BaseModel):
    outlook: Outlook
    backlog: int = Field(description="Parked bugs are left out.")
    weeks: int = Field(description="How many the pace is taken from.")
    pace: float | None = Field(None, description="By how many bugs the backlog shrinks a week.")
    margin: float | None = Field(None, description="Half the pace's 80% interval.")
    clears_on: date | None = Field(None, description="Null if not within five years.")
    earliest: date | None = None
    latest: date | None = None
    profilers: float | None = Field(None, description="How many served, on average.")
    profilers_needed: int | None = Field(None, description="To hold the backlog level.")

    @property
    def description(self) -> str:
        if self.pace is None:
            return (
                f"Too little has happened for a forecast, which takes {MIN_WEEKS} whole weeks "
                f"and {MIN_BUGS} arrivals and completions."
            )
        return f"{self._describe_outlook(self.pace)} {self._describe_staffing()}"

    def _describe_outlook(self, pace: float) -> str:
        if self.outlook is Outlook.CLEAR:
            return "The backlog is clear."
        bugs = pluralize(self.backlog, "bug")
        opening = f"At the pace of the last {self.weeks} weeks, the backlog of {bugs}"
        if self.clears_on and self.earliest:
            latest = format_day(self.latest) if self.latest else "not at all"
            return (
                f"{opening} clears around {format_day(self.clears_on)}: "
                f"at best {format_day(self.earliest)}, at worst {latest}."
            )
        if pace > 0:
            trend = "does not clear within five years"
        else:
            trend = "does not clear: it "
            trend += f"grows by {-round(pace, 2):g} a week" if pace else "stays level"
        doubt = f" At best it clears by {format_day(self.earliest)}." if self.earliest else ""
        return f"{opening} {trend}.{doubt}"

    def _describe_staffing(self) -> str:
        if self.profilers_needed is None:
            return "Too few bugs were decided to tell how many profilers would hold it level."
        needed = pluralize(self.profilers_needed, "profiler")
        return f"{needed} would hold it level; {self.profilers:g} served on average."


def forecast(backlog: int, day: date, weeks: Sequence[Week], profilers: float) -> Forecast:
    """Return the forecast from `backlog` at the end of `day`, on which the last of `weeks` ends."""
    weeks = weeks[-MAX_WEEKS:]
    if len(weeks) < MIN_WEEKS or sum(map(sum, weeks)) < MIN_BUGS:
        return Forecast(outlook=Outlook.TOO_FEW, backlog=backlog, weeks=len(weeks))
    gains = [week.decided + week.dropped - week.arrived for week in weeks]
    pace, margin = fmean(gains), _T[len(gains)] * stdev(gains) / sqrt(len(gains))

    def clears_at(pace: float) -> date | None:
        days = ceil(round(7 * backlog / pace, 6)) if pace > 0 and backlog else None
        return day + timedelta(days=days) if days and days <= _HORIZON.days else None

    outlook = Outlook.CLEARS if clears_at(pace) else Outlook.DOES_NOT_CLEAR
    return Forecast(
        outlook=outlook if backlog else Outlook.CLEAR,
        backlog=backlog,
        weeks=len(weeks),
        pace=pace,
        margin=margin,
        clears_on=clears_at(pace),
        earliest=clears_at(pace + margin),
        latest=clears_at(pace - margin),
        profilers=round(profilers, 1),
        profilers_needed=_profilers_needed(weeks, profilers),
    )


def _profilers_needed(weeks: Sequence[Week], profilers: float) -> int | None:
    arrived, decided, dropped = map(sum, zip(*weeks, strict=True))
    if decided < _MIN_DECISIONS or not profilers:
        return None
    # Dropped bugs need no profiler.
    return ceil(round(profilers * max(arrived - dropped, 0) / decided, 6))
