"""Request and response models that several of the API's modules share."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from triage.cases import queries
from triage.cases.enums import Verdict
from triage.cases.guards import MAX_REASON, MAX_SHORT_REASON
from triage.cases.models import Case, Decision
from triage.cases.records import CaseRecord, record_of
from triage.core.api.blueprints import Body
from triage.core.outbox.models import MessageState
from triage.lib.text import MAX_ID

BugNumber = Annotated[int, Field(ge=1, le=MAX_ID)]
PriorityName = Annotated[str, Field(description="One of the priorities that the team offers.")]
Reason = Annotated[str, Field(max_length=MAX_REASON)]
ShortReason = Annotated[str, Field(max_length=MAX_SHORT_REASON)]


class CaseBody(Body):
    seen: int | None = Field(
        None, description="The revision that you read. If the case has changed since, this fails."
    )


class Cases(BaseModel):
    cases: list[CaseRecord]


class Count(BaseModel):
    count: int


class DecisionRecord(BaseModel):
    by: str = Field(description="The triager's email.")
    verdict: Verdict
    priority: str | None
    reason: str
    created_at: datetime
    undone_at: datetime | None
    unowned: bool = Field(description="The bug was back on the agenda as it had no owner.")


class Delivery(BaseModel):
    state: MessageState
    reason: str = Field(description="Why it is waiting, failed or was superseded.")


def case_record(case: Case) -> CaseRecord:
    return record_of(case, queries.undelivered_writes())


def case_records(cases: Iterable[Case]) -> Cases:
    writes = queries.undelivered_writes()
    return Cases(cases=[record_of(case, writes) for case in cases])


def decision_record(decision: Decision) -> DecisionRecord:
    return DecisionRecord(
        by=decision.member.email,
        verdict=decision.verdict,
        priority=decision.priority,
        reason=decision.reason,
        created_at=decision.created_at,
        undone_at=decision.undone_at,
        unowned=decision.was_returned,
    )
