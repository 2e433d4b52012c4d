"""A bug's audit trail, reduced to the plain values that the figures need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from triage.insights.facts import Fate, Place


class Deed(Enum):
    INHERITED = auto()
    ASSIGNED = auto()
    PARKED = auto()
    UNPARKED = auto()
    ANALYZED = auto()
    APPROVED = auto()
    CONFIRMED = auto()
    SENT_BACK = auto()
    UNDONE = auto()
    DISCARDED = auto()
    CLOSED = auto()
    # Any other event, which only updates the bug's stage.
    OTHER = auto()


class Finding(NamedTuple):
    id: int
    author: int | None
    priority: str | None


class Step(NamedTuple):
    round: int
    deed: Deed
    # The bug's stage after the step; None outside the backlog.
    place: Place | None
    occurred_at: datetime
    learnt_at: datetime
    # The analysis that was submitted, or that a triager decided on.
    finding: Finding | None = None
    priority: str | None = None
    # A decision that was undone, or an analysis whose write was discarded.
    is_void: bool = False
    event_id: int = 0


class Turn(NamedTuple):
    """An assignment that was not a preview."""

    member: int
    started_at: datetime
    ended_at: datetime | None
    is_return: bool = False

    def covers(self, moment: datetime) -> bool:
        return self.started_at <= moment <= (self.ended_at or moment)


class Effort(NamedTuple):
    member: int
    logged_at: datetime
    minutes: int


@dataclass
class Trail:
    fate: Fate = Fate.OPEN
    steps: list[Step] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    efforts: list[Effort] = field(default_factory=list)


def standing(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield the steps, skipping each undone or discarded one and all that followed until then."""
    void: Step | None = None
    for step in steps:
        if void and (step.round != void.round or step.deed is Deed.CLOSED):
            void = None
        if step.deed is Deed.DISCARDED:
            void = None  # Skip it too: its stage is still that of the discarded step.
        elif void is None and step.is_void:
            void = step
        elif void is None:
            yield step
        elif step.deed is Deed.UNDONE and void.deed is not Deed.ANALYZED:
            void = None
