"""The JSON form of a case, for `triage queue --json` and the API."""

from collections.abc import Mapping
from datetime import date

from pydantic import BaseModel, Field

from triage.cases.enums import State
from triage.cases.models import Case
from triage.core.outbox.models import Message, MessageState


class CaseRecord(BaseModel):
    """A case. Fields that do not apply are null, as is the content of a restricted bug."""

    bug: int
    state: State
    profiler: str | None = Field(description="The profiler's email.")
    product: str | None
    component: str | None
    suggested_priority: str | None
    priority: str | None = Field(description="The approved priority.")
    summary: str | None
    reason: str | None = Field(description="Why it waits, or why its case ended.")
    write: MessageState | None = Field(description="The state of an undelivered write.")
    revision: int = Field(description="Grows with every step. An action takes it as `seen`.")
    due_on: date | None
    urgent: bool | None
    parked: bool | None
    preview: bool = Field(description="Assigned while writes were off, so nobody was notified.")


def record_of(case: Case, undelivered: Mapping[int, Message]) -> CaseRecord:
    bug, location, write = case.bug, case.location, undelivered.get(case.bug_id)
    return CaseRecord(
        bug=case.bug_id,
        state=case.state,
        profiler=case.profiler.email if bug and case.profiler else None,
        product=location.product if location else None,
        component=location.name if location else None,
        suggested_priority=case.suggested_priority if bug else None,
        priority=case.priority if bug else None,
        summary=bug.summary if bug else None,
        reason=case.state_reason or None,
        write=write.state if write else None,
        revision=case.revision,
        due_on=case.due_on if bug else None,
        urgent=case.is_urgent if bug else None,
        parked=case.is_parked if bug else None,
        preview=case.is_preview,
    )
