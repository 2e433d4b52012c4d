"""The answers that several groups of operations give."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from triage.cases import queries
from triage.cases.analysis.impact.weights import Band
from triage.cases.enums import Outcome, Verdict
from triage.cases.guards import MAX_REASON, MAX_SHORT_REASON
from triage.cases.models import Analysis, Case, Decision
from triage.cases.records import CaseRecord, record_of
from triage.core.api.blueprints import Body
from triage.core.outbox.models import MessageState
from triage.lib.text import MAX_ID

BugNumber = Annotated[int, Field(ge=1, le=MAX_ID)]
PriorityName = Annotated[str, Field(description="One of the priorities that the team offers.")]
Reason = Annotated[str, Field(max_length=MAX_REASON)]
ShortReason = Annotated[str, Field(max_length=MAX_SHORT_REASON)]


class Cases(BaseModel):
    cases: list[CaseRecord]


class Count(BaseModel):
    count: int


class ImpactRecord(BaseModel):
    answers: dict[str, str]
    version: str = Field(description="Of the weights, by which this is scored for good.")
    score: float
    band: Band
    priority: str | None = Field(description="What it implied; the analysis may overrule that.")
    keywords: list[str]
    moved_by: list[str]


class AnalysisRecord(BaseModel):
    author: str = Field(description="A name; the author need not be a member.")
    product: str
    component: str
    component_reason: str
    priority: str | None
    outcome: Outcome | None = Field(description="In place of a priority.")
    duplicate_of: int | None
    text: str
    impact: ImpactRecord | None
    created_at: datetime


class DecisionRecord(BaseModel):
    by: str = Field(description="A mail address.")
    verdict: Verdict
    priority: str | None
    reason: str
    created_at: datetime
    undone_at: datetime | None
    unowned: bool = Field(description="The bug had returned for want of an owner.")


class Delivery(BaseModel):
    state: MessageState
    reason: str = Field(description="Why it waits, failed or was set aside.")


def case_record(case: Case) -> CaseRecord:
    return record_of(case, queries.undelivered_writes())


def case_records(cases: Iterable[Case]) -> Cases:
    writes = queries.undelivered_writes()
    return Cases(cases=[record_of(case, writes) for case in cases])


def analysis_record(analysis: Analysis) -> AnalysisRecord:
    return AnalysisRecord(
        author=analysis.author_name,
        product=analysis.product,
        component=analysis.component,
        component_reason=analysis.component_reason,
        priority=analysis.priority,
        outcome=analysis.outcome,
        duplicate_of=analysis.duplicate_of,
        text=analysis.text,
        impact=_impact_record(analysis),
        created_at=analysis.created_at,
    )


def _impact_record(analysis: Analysis) -> ImpactRecord | None:
    if (impact := analysis.impact) is None:
        return None
    return ImpactRecord(
        answers=dict(impact.answers),
        version=impact.version,
        score=float(impact.score),
        band=impact.band,
        priority=analysis.impact_priority,
        keywords=list(impact.keywords),
        moved_by=list(map(str, impact.effects)),
    )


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


class CaseBody(Body):
    seen: int | None = Field(
        None, description="The revision that you read. A case that has moved on is refused."
    )
