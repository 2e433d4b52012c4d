"""Models for seed bugs: REST bug objects in which any field may be missing."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from triage.sandbox.bugzilla.model import DEFAULT_VERSION, UNSET
from triage.sandbox.bugzilla.values import whole_seconds
from triage.sandbox.bugzilla.vocabulary import OPEN_STATUSES

MAX_BUG_ID = 2**31 - 1


def _parse_time(value: object) -> datetime:
    try:
        if isinstance(value, str):
            return whole_seconds(datetime.fromisoformat(value.strip()))
        if isinstance(value, datetime):
            return whole_seconds(value)
    except (ValueError, OverflowError):
        pass
    raise ValueError("it should be a time such as 2018-06-15T18:59:32Z")


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Time = Annotated[datetime, BeforeValidator(_parse_time)]
BugId = Annotated[int, Field(gt=0, le=MAX_BUG_ID), BeforeValidator(_refuse_bool)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Resolution = Annotated[str, AfterValidator(lambda text: "" if text == UNSET else text.strip())]
# Red Hat lists components and versions.
FirstName = Annotated[Name, BeforeValidator(lambda it: it[0] if it and type(it) is list else it)]
# Stock Bugzilla lists aliases, and Mozilla's gives a single one.
Aliases = Annotated[list[Name], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]


class _Lenient(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_missing(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if value not in (None, "")}


class PersonSeed(_Lenient):
    real_name: str = ""


class CommentSeed(_Lenient):
    creator: Name | None = None
    creation_time: Time | None = None
    text: str = ""
    is_private: bool = False


class FlagSeed(_Lenient):
    name: Name = "needinfo"
    status: Literal["?", "+", "-"] = "?"
    setter: Name | None = None
    requestee: Name | None = None
    creation_date: Time | None = None
    modification_date: Time | None = None


class BugSeed(_Lenient):
    model_config = ConfigDict(extra="allow")

    id: BugId | None = None
    summary: str = "(no summary)"
    description: str = ""
    product: Name | None = None
    product_from_component: Name = "Core"
    component: FirstName = "General"
    sub_components: dict[str, list[Name]] = {}
    version: FirstName = DEFAULT_VERSION
    target_milestone: Name = UNSET
    status: Name | None = None
    resolution: Resolution = ""
    dupe_of: BugId | None = None
    whiteboard: str = ""
    url: str = ""
    type: Name = "defect"
    priority: Name | None = None
    severity: Name | None = None
    op_sys: Name = "All"
    platform: Name = "All"
    creator: Name = "reporter@example.org"
    creator_detail: PersonSeed = PersonSeed()
    assigned_to: Name | None = None
    assigned_to_detail: PersonSeed = PersonSeed()
    creation_time: Time | None = None
    last_change_time: Time | None = None
    alias: Aliases = []
    keywords: list[Name] = []
    groups: list[Name] = []
    cc: list[Name] = []
    see_also: list[Name] = []
    blocks: list[BugId] = []
    depends_on: list[BugId] = []
    flags: list[FlagSeed] = []
    comments: list[CommentSeed] = []

    @model_validator(mode="after")
    def _open_means_unresolved(self) -> Self:
        if self.resolution and self.status and self.status.upper() in OPEN_STATUSES:
            raise ValueError(f"a bug that is {self.status} cannot have a resolution")
        return self

    @property
    def custom(self) -> dict[str, Any]:
        extra = self.model_extra or {}
        return {name: value for name, value in extra.items() if name.startswith("cf_")}
