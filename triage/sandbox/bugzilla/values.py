"""Converts request values the way Bugzilla's Perl does, with the same leniency and crashes."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from triage.sandbox.bugzilla.errors import BugzillaError, Code, ImpossibleDateError

Json = dict[str, Any]
Params = Mapping[str, Any]

_NUMBER = re.compile(r"[0-9]{1,18}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?")
_EMAIL = re.compile(r"[^\s@,<>]+@[^\s@,<>]+")


def as_text(value: object) -> str:
    """Convert to a string as Perl does: a list or an object becomes its memory address."""
    match value:
        case None:
            return ""
        case bool():
            return str(int(value))
        case list() | tuple():
            return f"ARRAY({id(value):#x})"
        case dict():
            return f"HASH({id(value):#x})"
        case _:
            return str(value)


def as_bool(value: object) -> bool:
    return as_text(value) not in ("", "0")


def as_number(value: object) -> int | None:
    text = as_text(value).strip()
    return int(text) if _NUMBER.fullmatch(text) else None


def as_object(value: object) -> Params:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise _crash(value, "a HASH")
    return value


def as_list(value: object) -> list[Any]:
    if value is None:
        return []
    if not isinstance(value, list | tuple):
        raise _crash(value, "an ARRAY")
    return list(value)


def one_or_many(value: object) -> list[str]:
    """Return the values of a parameter that may be repeated."""
    if value is None:
        return []
    return [as_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def words(value: object) -> list[str]:
    """Split a parameter at spaces and commas."""
    return [word for item in one_or_many(value) for word in item.replace(",", " ").split()]


def as_time(value: object) -> datetime:
    text = as_text(value).strip()
    if not _TIME.fullmatch(text):
        raise BugzillaError(Code.NOT_A_DATE, f"'{text}' is not a legal date.")
    try:
        return whole_seconds(datetime.fromisoformat(text))
    except (ValueError, OverflowError) as error:
        raise ImpossibleDateError(text) from error


def whole_seconds(time: datetime) -> datetime:
    """Convert to UTC in whole seconds, as Bugzilla stores times. A naive time is UTC."""
    return time.replace(microsecond=0, tzinfo=time.tzinfo or UTC).astimezone(UTC)


def format_time(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def is_email(text: str) -> bool:
    return _EMAIL.fullmatch(text) is not None


def _crash(value: object, expected: str) -> BugzillaError:
    return BugzillaError(Code.CRASH, f"Can't use {as_text(value)!r} as {expected} ref.")
