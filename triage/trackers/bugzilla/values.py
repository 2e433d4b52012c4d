"""Bugzilla's replies as typed values. Unknown keys are ignored; a missing one is an error."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from triage.lib.ids import MAX_ID
from triage.trackers.bugzilla import redhat

# The history splits a longer value into rows, and returns them out of order, joined by spaces.
HISTORY_ROW_LENGTH = 254
# What replies and the history call the flags, and an empty drop-down field.
FLAGS = "flagtypes.name"
UNSET = "---"


def _storable(value: object) -> object:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot encode."""
    if isinstance(value, str) and ("\0" in value or not value.isascii()):
        return value.replace("\0", "\ufffd").encode(errors="replace").decode()
    return value


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Text = Annotated[str, BeforeValidator(_storable)]
Login = Annotated[Text, AfterValidator(str.lower)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]


class Component(NamedTuple):
    product: str
    name: str

    def __str__(self) -> str:
        return f"{self.product}::{self.name}"


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)


class Flag(Value):
    id: int
    name: Text
    status: Text
    requestee: Login = ""
    modification_date: Moment


class Bug(Value):
    """A snapshot of a bug, with Bugzilla's own field names."""

    id: Id
    summary: Text
    product: Text
    component: Text
    whiteboard: str  # Kept exactly, because we write it back.
    status: Text
    resolution: Text
    assigned_to: Login
    groups: tuple[Text, ...]
    creation_time: Moment
    last_change_time: Moment
    creator: Login = ""
    sub_component: Text = ""  # Red Hat only. `location` includes it.
    version: Text = ""
    target_milestone: Text = ""
    dupe_of: int | None = None
    blocks: tuple[int, ...] = ()
    keywords: tuple[Text, ...] = ()
    flags: tuple[Flag, ...] = ()
    # Only those that the client is set to read, and that the bug's product has.
    custom_fields: dict[str, Text] = Field(default_factory=dict)

    def text_of(self, field: str) -> str | None:
        """Return a field's value, or None if we do not read the field or it is not text."""
        value = self.custom_fields.get(field, vars(self).get(field))
        return value if isinstance(value, str) else None

    def with_text(self, field: str, text: str) -> "Bug":
        if field in self.custom_fields:
            return self.model_copy(update={"custom_fields": self.custom_fields | {field: text}})
        return self.model_copy(update={field: text})

    @property
    def is_open(self) -> bool:
        return self.resolution in ("", "---")

    @property
    def location(self) -> Component:
        return Component(self.product, redhat.full_name(self.component, self.sub_component))

    @property
    def needinfos(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.name == "needinfo" and flag.status == "?"]


class BugStamp(Value):
    """Enough of a bug to tell whether it is restricted."""

    id: Id
    groups: tuple[Text, ...]
    last_change_time: Moment


@dataclass(frozen=True)
class UnreadableBug:
    """A bug that Bugzilla listed but that we could not read."""

    id: int
    reason: str


class Attachment(Value):
    id: Id
    file_name: Text
    summary: Text = ""
    content_type: Text = ""
    is_private: bool = False
    is_obsolete: bool = False


# A pull holds thousands of these three dataclasses; pydantic models would take four times the
# memory. They are validated as part of the model that contains them.
@dataclass(frozen=True, slots=True, kw_only=True)
class Comment:
    id: Id
    count: int = 0
    creator: Login
    creation_time: Moment
    text: Text
    is_private: bool = False
    attachment_id: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    removed: str = ""
    added: str = ""


def _as_text(value: object) -> object:
    """Convert to text: Mozilla's history gives hours as numbers, and an empty date as null."""
    if value is None:
        return ""
    return str(value) if isinstance(value, int | float) else value


def _by_field(changes: Any) -> Any:
    """Key the changes by field. The history gives a list; an update's reply is already keyed."""
    if isinstance(changes, list):
        changes = {
            change.get("field_name"): {
                side: _as_text(change.get(side)) for side in ("removed", "added")
            }
            for change in changes
            if isinstance(change, dict) and not change.get("attachment_id")
        }
    if not isinstance(changes, dict):
        return changes
    return {
        redhat.SUB_COMPONENT if name in redhat.SUB_COMPONENT_FIELDS else name: change
        for name, change in changes.items()
    }


Changes = Annotated[dict[str, Change], BeforeValidator(_by_field)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """An entry in a bug's history. One person's writes within a second are merged into one."""

    who: Login
    when: Moment
    changes: Changes


class Activity(Value):
    """A bug's public comments, history and attachments, oldest first."""

    comments: tuple[Comment, ...] = ()
    history: tuple[Edit, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class Receipt(Value):
    """Bugzilla's reply to an update: the fields that changed."""

    last_change_time: Moment
    changes: Changes


class Named(Value):
    name: Text
    is_active: bool = True


class FlagType(Named):
    is_multiplicable: bool = True


class FieldFacts(Value):
    type: int = 0
    # A field of free text has none.
    values: tuple[Named, ...] = ()


class ComponentFacts(Named):
    default_assigned_to: Login = ""
    flag_types: dict[str, tuple[FlagType, ...]] = Field(default_factory=dict)

    @property
    def needinfo(self) -> FlagType | None:
        types = self.flag_types.get("bug", ())
        return next((kind for kind in types if kind.name == "needinfo" and kind.is_active), None)


class Product(Named):
    components: Annotated[
        tuple[ComponentFacts, ...], BeforeValidator(redhat.with_sub_components_listed)
    ] = ()
    versions: tuple[Named, ...] = ()
    milestones: tuple[Named, ...] = ()
    default_milestone: Text = ""

    def component(self, name: str) -> ComponentFacts | None:
        return next((c for c in self.components if c.name.casefold() == name.casefold()), None)


class Account(Value):
    name: Login
    can_login: bool = True
    groups: tuple[Named, ...] = ()
    requests: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @property
    def blocks_needinfo(self) -> bool:
        return bool(self.requests.get("needinfo", {}).get("blocked"))


def parse_bug_number(text: str, site_url: str) -> int | None:
    """Parse `123`, `bug 123`, `#123`, or the URL of a bug on this site."""
    site = re.escape(site_url.partition("://")[2])
    link = rf"(?:https?://)?{site}/(?:show_bug\.cgi\?id=)?"
    pattern = rf"(?:{link}|(?:bug ?)?#?)(\d{{1,10}})(?:#c\d+)?"
    match = re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.ASCII)
    return int(match[1]) if match and 0 < int(match[1]) <= MAX_ID else None
