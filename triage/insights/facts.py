"""The counts and durations of one bug, which are summed into the statistics."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

# Durations are rounded to ticks, so that equal ones can be counted in one row.
TICKS_PER_DAY = 10
_TICK = timedelta(days=1) / TICKS_PER_DAY
_WHOLE_DAYS_FROM = 10 * TICKS_PER_DAY

TEAM = 0


class BacklogStage(StrEnum):
    """A bug's stage within the backlog."""

    PARKED = "parked"
    WAITING = "waiting"
    ASSIGNED = "assigned"
    ASKING = "asking"
    ANALYZED = "analyzed"


class BacklogFlow(StrEnum):
    """The ways into the backlog and out of it."""

    INHERITED = "inherited"
    NEW = "new"
    RETURNED = "returned"
    DECIDED = "decided"
    DROPPED = "dropped"


class ApprovedBugStatus(StrEnum):
    FIXED = "fixed"
    OPEN = "open"
    CLOSED = "closed_otherwise"


class Review(StrEnum):
    ACCEPTED = "accepted"
    SENT_BACK = "sent_back"


class ClockState(StrEnum):
    """The state of a clock. For a running clock, the ticks are the time at which it showed zero."""

    FINISHED = "finished"
    STOPPED = "stopped"
    RUNNING = "running"


class FactMeasure(StrEnum):
    """What a fact counts. The comments say what its key holds."""

    FLOW = "flow"  # A BacklogFlow.
    MOVES = "moves"  # A BacklogStage, which gains one or loses one.
    AGES = "ages"  # A BacklogStage, and the day on which the bug entered the backlog.
    TO_ANALYSIS = "to_analysis"  # A ClockState, and its ticks.
    TO_DECISION = "to_decision"  # The same.
    ASKING = "asking"  # The same.
    REVIEWS = "reviews"  # A Review.
    PRIORITIES = "priorities"  # The suggested one, and the final one.
    FATES = "fates"  # An ApprovedBugStatus, and the priority.
    ASSIGNMENTS = "assignments"  # A member's id.
    ANALYSES = "analyses"  # The same.
    MINUTES = "minutes"  # The same.
    IN_HAND = "in_hand"  # The same.


class Fact(NamedTuple):
    day: date
    measure: FactMeasure
    key: str
    # The only member who may see it, or TEAM for everyone.
    owner: int = TEAM


Facts = Counter[Fact]
# For each measure, the amount of each key.
Tally = defaultdict[str, Counter[str]]


def sum_tallies(tallies: Sequence[Tally], measure: FactMeasure) -> Counter[str]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally[measure])
    return total


def join_key(first: object, second: object) -> str:
    return f"{first}|{second}"


def split_key(key: str) -> tuple[str, str]:
    first, _, second = key.partition("|")
    return first, second


def ticks_in(duration: timedelta) -> int:
    return round_ticks(round(duration / _TICK))


def tick_at(moment: datetime) -> int:
    return round(moment.timestamp() / _TICK.total_seconds())


def round_ticks(ticks: int) -> int:
    """Round long durations to whole days, which needs far fewer rows."""
    if ticks < _WHOLE_DAYS_FROM:
        return max(ticks, 0)
    return (ticks + TICKS_PER_DAY // 2) // TICKS_PER_DAY * TICKS_PER_DAY
