"""Parses and validates the log: one JSON object a line, in the file `TRIAGE_RECORD_LOG` names."""

import json
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

LOG_VARIABLE = "TRIAGE_RECORD_LOG"
MAX_LOG_BYTES = 20_000_000
MAX_NAME_LENGTH = 200
MAX_UNIT_LENGTH = 50
MAX_TEXT_LENGTH = 2_000
# Any 64-bit count fits, and so does the sum of a whole log in a report.
MAX_MAGNITUDE = 1e20
CLOCKS = ("monotonic_ns", "unix_ns")

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_QUOTED_LENGTH = 120


class LogLine(NamedTuple):
    number: int
    kind: str
    name: str
    fields: dict[str, Any]


class LogError(ValueError):
    """The log breaks the format."""


def _check_number(value: object) -> str | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "is not a number"
    if isinstance(value, float) and not math.isfinite(value):
        return "is not finite"
    return f"is beyond ±{MAX_MAGNITUDE:g}" if abs(value) > MAX_MAGNITUDE else None


def _check_amount(value: Any) -> str | None:
    return _check_number(value) or ("is negative" if value < 0 else None)


def _check_count(value: Any) -> str | None:
    return _check_amount(value) or (None if value == int(value) else "is not a whole number")


def _check_text(value: object, limit: int = MAX_TEXT_LENGTH) -> str | None:
    if not isinstance(value, str):
        return "is not text"
    if _CONTROL.search(value):
        return "has a control character, or is not Unicode"
    return f"is longer than {limit:,} characters" if len(value) > limit else None


def _check_unit(value: object) -> str | None:
    return _check_text(value, MAX_UNIT_LENGTH)


def _check_name(value: Any) -> str | None:
    return _check_text(value, MAX_NAME_LENGTH) or (None if value.strip() else "is empty")


def _check_number_or_text(value: object) -> str | None:
    return _check_text(value) if isinstance(value, str) else _check_number(value)


def _check_direction(value: object) -> str | None:
    return None if value in ("lower", "higher") else 'is neither "lower" nor "higher"'


class _Shape(NamedTuple):
    # Each check returns what is wrong with a value, if anything is.
    required: dict[str, Callable[[Any], str | None]]
    optional: dict[str, Callable[[Any], str | None]]
    is_timed: bool = False


_SHAPES = {
    "event": _Shape({}, {"value": _check_number_or_text}, is_timed=True),
    "span": _Shape({"duration_ns": _check_amount}, {}, is_timed=True),
    "statistic": _Shape({"value": _check_number}, {"unit": _check_unit}, is_timed=True),
    "result": _Shape({"value": _check_number}, {"unit": _check_unit, "better": _check_direction}),
    "label": _Shape({"value": _check_name}, {}),
    "step": _Shape({"self_seconds": _check_amount}, {"calls": _check_count}),
    "profile": _Shape({"path": _check_text}, {}),
}
_CHECKS = {
    kind: {kind: _check_name, **shape.required, **shape.optional}
    | dict.fromkeys(CLOCKS if shape.is_timed else (), _check_amount)
    for kind, shape in _SHAPES.items()
}


def validate_line(fields: dict[str, Any]) -> str:
    """Validate the fields of a line and return its kind, or raise `ValueError`."""
    kinds = fields.keys() & _SHAPES.keys()
    if len(kinds) != 1:
        raise ValueError(f"it needs exactly one of the keys {', '.join(_SHAPES)}")
    kind = kinds.pop()
    if problem := _check_name(fields[kind]):
        raise ValueError(f"the name of the {kind} {problem}")
    subject, checks, shape = f"the {kind} {fields[kind]!r}", _CHECKS[kind], _SHAPES[kind]
    for key, value in fields.items():
        if key not in checks:
            raise ValueError(f"{subject} has the unknown key {key[:_QUOTED_LENGTH]!r}")
        if problem := checks[key](value):
            raise ValueError(f"{key!r} of {subject} {problem}")
    for key in shape.required:
        if key not in fields:
            raise ValueError(f"{subject} lacks {key!r}")
    if shape.is_timed and len(fields.keys() & CLOCKS) != 1:
        raise ValueError(f"{subject} needs exactly one of {' and '.join(CLOCKS)}")
    return kind


def check_size(path: Path) -> None:
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        raise LogError("The log was deleted.") from None
    if size > MAX_LOG_BYTES:
        raise LogError(f"The log is larger than the limit of {MAX_LOG_BYTES // 10**6} MB.")


def read_lines(path: Path) -> Iterator[LogLine]:
    check_size(path)
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            # Some languages begin each append with a byte-order mark.
            if line := raw.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    fields = _parse_json(line)
                    kind = validate_line(fields)
                except ValueError as error:
                    start = line[:_QUOTED_LENGTH].decode(errors="replace")
                    raise LogError(f"Line {number:,} of the log: {error}: {start}") from None
                yield LogLine(number, kind, fields[kind], fields)


def _parse_json(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line.decode())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    return {key: value for key, value in fields.items() if value is not None}
