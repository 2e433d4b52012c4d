"""What a step wants Bugzilla to show. Delivery works out the update from the bug as it is then."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from triage.cases.scheme import Scheme, Stage
from triage.tracker.values import Component


class Step(StrEnum):
    NOMINATE = "nominate"
    TAG = "tag"
    DECLINE = "decline"
    ASSIGN = "assign"
    ASK = "ask"
    ANALYZE = "analyze"
    APPROVE = "approve"
    SEND_BACK = "send_back"
    UNDO = "undo"
    RELEASE = "release"
    REPAIR = "repair"


class Intent(BaseModel):
    """Stored in the outbox: a later release must still read every version."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    step: Step
    comment: str = ""
    stage: Stage | None = None
    priority: str | None = None
    component: Component | None = None
    # The login that is to have the bug. Whatever we hold for anyone else is released.
    profiler: str | None = None
    # Ask them by needinfo even if the bug has no owner.
    ask_only: bool = False
    # Someone else, who gets our needinfo in the profiler's place.
    asked: str | None = None
    # The profiler stays assignee, if we made them so, until the triage team has decided.
    keep_assignee: bool = False
    # To add; or, for an undo, to remove if it was we who added them.
    keywords: tuple[str, ...] = ()
    # The login that has our open question. Their needinfo stays if it is there, and is never set.
    keep_needinfo: str | None = None
    # For an undo: the unique key of the write that it takes back.
    undoes: str | None = None

    def applied_to(self, value: str, scheme: Scheme) -> str:
        """The scheme's field with this step in it."""
        if self.step is Step.UNDO and self.stage is Stage.ANALYZED:
            return scheme.write_back(value, self.priority)
        if self.step is Step.UNDO and self.stage is Stage.NEEDS_ANALYSIS and self.priority:
            return scheme.write(scheme.write(value, Stage.RATED, self.priority), self.stage)
        if self.step is Step.ASK:
            return scheme.write_question(value)
        if self.step is Step.ASSIGN:
            return scheme.write_assignment(value)
        return scheme.write(value, self.stage, self.priority) if self.stage else value

    @property
    def title(self) -> str:
        return _TITLES[self.step]


_TITLES = {
    Step.NOMINATE: "Nomination",
    Step.TAG: "Request for analysis",
    Step.DECLINE: "Refusal",
    Step.UNDO: "Undoing",
    Step.ASSIGN: "Assignment",
    Step.ASK: "Question",
    Step.ANALYZE: "Analysis",
    Step.APPROVE: "Approval",
    Step.SEND_BACK: "Send-back",
    Step.RELEASE: "Release",
    Step.REPAIR: "Repair",
}


class NewBug(BaseModel):
    """One that we are to file for the pool."""

    version: Literal[1] = 1
    product: str
    component: str
    summary: str
    # The description. The table's first row holds its headings.
    opening: str
    table: list[tuple[str, ...]]
    closing: str
    # No bug on this subject can be older, which narrows the search for one.
    not_before: datetime
