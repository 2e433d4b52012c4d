"""The results that `triage check` and the status page show."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field


class CheckLevel(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class CheckResult:
    subject: str
    level: CheckLevel
    text: str
    fix: str = ""


class Problem(BaseModel):
    text: str = Field(description="What is wrong.")
    cause: str = Field("", description="The last error, if there is one.")
    advice: str = Field(description="What to do.")
    page: str = Field("/status", description="Where to do it, under `app.base_url`.")

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.cause, self.advice)))
