"""Reads a file of bugs to seed a site with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from triage.lib.decoding import Warn, log_warning
from triage.lib.errors import InputError
from triage.lib.json_lines import ContentError, read_text, split_records
from triage.sandbox.bugzilla.seeds import BugSeed
from triage.sandbox.bugzilla.values import Json

MAX_FILE_MEGABYTES = 200
MAX_DEPTH = 32

# Pydantic's messages use Python terms, which mean little to someone looking at JSON.
_EXPECTED = {
    "model_type": "it should be a JSON object",
    "list_type": "it should be a list",
    "string_type": "it should be text",
    "string_too_short": "it should not be blank",
}


def read_bugs(path: Path, encoding: str | None = None, warn: Warn = log_warning) -> list[Json]:
    """Return bugs that `BugzillaSite.add_bug` accepts. Those without an id are given one.

    The file has one REST bug object a line, or is a JSON array of them, or is a saved
    `{"bugs": [...]}` reply.
    """
    try:
        text = read_text(path, MAX_FILE_MEGABYTES, encoding, warn)
        if "\0" in text:
            raise ContentError("the file is binary")
        return _validate_bugs(split_records(path, text, "bug", "bugs"))
    except ContentError as error:
        raise InputError(f"{path}: {error}.") from None


def _validate_bugs(entries: Iterator[tuple[str, Any]]) -> list[Json]:
    bugs: list[Json] = []
    places: dict[int, str] = {}
    for place, bug in entries:
        if isinstance(bug, dict) and bug.get("error") is True:
            raise ContentError(f"{place} is an error reply from Bugzilla, not a bug")
        _check_values(place, bug)
        bug_id = _parse_seed(place, bug).id
        if bug_id in places:
            raise ContentError(f"{place} repeats bug {bug_id}, which is at {places[bug_id]}")
        if bug_id is not None:
            places[bug_id] = place
        bugs.append({name: value for name, value in bug.items() if value is not None})
        bugs[-1]["id"] = bug_id
    # Numbered last, so that a bug without an id cannot take that of a later line.
    unnumbered = (bug for bug in bugs if bug["id"] is None)
    for bug_id, bug in enumerate(unnumbered, start=max(places, default=0) + 1):
        bug["id"] = bug_id
    return bugs


def _check_values(place: str, value: object, depth: int = 1) -> None:
    if depth > MAX_DEPTH:
        raise ContentError(f"{place} is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _check_values(place, item, depth + 1)
    elif isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ContentError(f"{place} holds half of a Unicode surrogate pair") from None


def _parse_seed(place: str, bug: object) -> BugSeed:
    try:
        seed = BugSeed.model_validate(bug)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        name = ".".join(map(str, first["loc"]))
        problem = f"has a bad '{name}'" if name else "is not a usable bug"
        raise ContentError(f"{place} {problem}: {_EXPECTED.get(first['type'], message)}") from None
    if not seed.model_fields_set & BugSeed.model_fields.keys() and not seed.custom:
        raise ContentError(f"{place} has none of a bug's fields, such as 'id' or 'summary'")
    return seed
