"""What the bodies of all requests share. They only parse: the rules are the actions'."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from triage.cases.actions import MAX_REASON, MAX_SHORT_REASON
from triage.pool.cells import MAX_CELL_LENGTH
from triage.tracker.values import MAX_ID


def _read_day(value: object) -> object:
    """Pydantic's own lenience would take a number for a Unix time."""
    return date.fromisoformat(value) if isinstance(value, str) else value


Address = Annotated[str, Field(max_length=MAX_CELL_LENGTH, description="A member's mail address.")]
BugNumber = Annotated[int, Field(ge=1, le=MAX_ID)]
Day = Annotated[date, BeforeValidator(_read_day)]
Encoding = Annotated[
    str,
    Field(description="Of a file that is not Unicode, such as windows-1251. By default a guess."),
]
PriorityName = Annotated[str, Field(description="One of the priorities that the team offers.")]
Reason = Annotated[str, Field(max_length=MAX_REASON)]
ShortReason = Annotated[str, Field(max_length=MAX_SHORT_REASON)]
Version = Annotated[
    str | None,
    Field(description="The `version` that you read. If it has changed since, this is refused."),
]


class Body(BaseModel):
    # A misspelt `dry_run`, or a "no" in place of false, must not be guessed at.
    model_config = ConfigDict(extra="forbid", strict=True)


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


class CaseBody(Body):
    seen: int | None = Field(
        None, description="The revision that you read. A case that has moved on is refused."
    )
