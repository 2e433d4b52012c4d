"""A bug's audit trail, reduced to the plain values that the figures need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from triage.cases.enums import EventKind
from triage.insights.facts import ApprovedBugStatus, BacklogStage


class TrailAnalysis(NamedTuple):
    id: int
    author: int | None
    priority: str | None


class TrailStep(NamedTuple):
    round: int
    kind: EventKind
    # The bug's stage after the step; None outside the backlog.
    stage: BacklogStage | None
    occurred_at: datetime
    learnt_at: datetime
    # The analysis that was submitted, or that a triager decided on.
    analysis: TrailAnalysis | None = None
    priority: str | None = None
    # A decision that was undone, or an analysis whose write was discarded.
    is_void: bool = False
    event_id: int = 0


class TrailAssignment(NamedTuple):
    """An assignment that was not a preview."""

    member: int
    started_at: datetime
    ended_at: datetime | None
    is_return: bool = False

    def covers(self, moment: datetime) -> bool:
        return self.started_at <= moment <= (self.ended_at or moment)


class LoggedTime(NamedTuple):
    member: int
    logged_at: datetime
    minutes: int


@dataclass
class Trail:
    final_status: ApprovedBugStatus = ApprovedBugStatus.OPEN
    steps: list[TrailStep] = field(default_factory=list)
    assignments: list[TrailAssignment] = field(default_factory=list)
    logged_times: list[LoggedTime] = field(default_factory=list)


def effective_steps(steps: Iterable[TrailStep]) -> Iterator[TrailStep]:
    """Yield the steps, skipping each undone or discarded one and all that followed until then."""
    void: TrailStep | None = None
    for step in steps:
        if void and (step.round != void.round or step.kind is EventKind.CLOSED):
            void = None
        if step.kind is EventKind.WRITE_DISCARDED:
            void = None  # Skip it too: its stage is still that of the discarded step.
        elif void is None and step.is_void:
            void = step
        elif void is None:
            yield step
        elif step.kind is EventKind.UNDONE and void.kind is not EventKind.ANALYZED:
            void = None
