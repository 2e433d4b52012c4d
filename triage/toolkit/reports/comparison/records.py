"""The JSON schema of a comparison's problems, for the API and `--json`."""

from pydantic import BaseModel, Field

from triage.toolkit.reports.comparison.model import ComparisonProblem, ProblemKind


class ProblemRecord(BaseModel):
    benchmark: str
    metric: str | None = Field(description="Null if it is about the whole benchmark.")
    kind: ProblemKind
    reason: str
    blocks: bool


def problem_record(problem: ComparisonProblem) -> ProblemRecord:
    return ProblemRecord(
        benchmark=problem.benchmark,
        metric=problem.metric or None,
        kind=problem.kind,
        reason=problem.reason,
        blocks=problem.is_blocking,
    )
