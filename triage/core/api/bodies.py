"""What the bodies of all requests share. They only parse: the rules are the actions'."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _read_day(value: object) -> object:
    """Pydantic's own lenience would take a number for a Unix time."""
    return date.fromisoformat(value) if isinstance(value, str) else value


Day = Annotated[date, BeforeValidator(_read_day)]
Encoding = Annotated[
    str,
    Field(description="Of a file that is not Unicode, such as windows-1251. By default a guess."),
]
Version = Annotated[
    str | None,
    Field(description="The `version` that you read. If it has changed since, this is refused."),
]


class Body(BaseModel):
    # A misspelt `dry_run`, or a "no" in place of false, must not be guessed at.
    model_config = ConfigDict(extra="forbid", strict=True)


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")
