"""Turns a search field, operator and value into a predicate on bugs."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.model import FakeBug, FakeChange, User
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import as_number, as_text, as_time, words
from triage.sandbox.bugzilla.vocabulary import COLUMN_NAMES, REST_NAMES

Test = Callable[[FakeBug], bool]
Column = Callable[[FakeBug], Iterable[Any]]
#: Takes all the values that a bug has for one field.
Matcher = Callable[[list[str]], bool]

_SINGLE_VALUES = (
    *("id", "product", "component", "version", "target_milestone", "summary", "whiteboard"),
    *("status", "resolution", "is_confirmed", "assigned_to", "creator", "url"),
    *("priority", "severity", "op_sys", "platform", "creation_time", "last_change_time"),
)
_LISTS = ("alias", "keywords", "groups", "cc", "see_also", "blocks", "depends_on")
_NUMBERS = ("bug_id", "blocked", "dependson")
_TIMES = ("creation_ts", "delta_ts")
_COMPARISONS = {
    "equals": operator.eq,
    "lessthan": operator.lt,
    "lessthaneq": operator.le,
    "greaterthan": operator.gt,
    "greaterthaneq": operator.ge,
}
_NEGATIONS = {
    "notequals": "equals",
    "notsubstring": "substring",
    "notregexp": "regexp",
    "nowords": "anywords",
    "nowordssubstr": "anywordssubstr",
    "isempty": "isnotempty",
}
_ESCAPE_OR_SET = re.compile(r"\\.|\[(?P<members>\^?\]?(?:\\.|[^\]\\])*)\]")
_POSIX_CLASSES = {"[:space:]": r"\s", "[:digit:]": "0-9", "[:alpha:]": "a-z", "[:alnum:]": "a-z0-9"}


def columns(store: Store, reader: User) -> dict[str, Column]:
    """Return a getter for each searchable field, by its name in boolean charts."""
    found: dict[str, Column] = {
        "flagtypes.name": lambda bug: [flag.name + flag.status for flag in bug.flags],
        "requestees.login_name": lambda bug: [flag.requestee for flag in bug.flags],
        "setters.login_name": lambda bug: [flag.setter for flag in bug.flags],
        "commenter": lambda bug: [comment.creator for comment in bug.comments],
        "longdesc": lambda bug: [
            comment.text for comment in bug.comments if reader.is_insider or not comment.is_private
        ],
    }
    for name in (*_SINGLE_VALUES, "type") if store.mozilla else _SINGLE_VALUES:
        found[COLUMN_NAMES.get(name, name)] = _single(name)
    for name in _LISTS:
        found[COLUMN_NAMES.get(name, name)] = operator.attrgetter(name)
    for name in store.vocabulary.custom_fields:
        found[name] = _custom(name, store.vocabulary.blank(name))
    return found


def _single(name: str) -> Column:
    return lambda bug: (getattr(bug, name),)


def _custom(name: str, blank: str) -> Column:
    return lambda bug: (bug.custom.get(name, blank),)


def condition(name: str, column: Column, how: str, values: list[str]) -> Test:
    """Return the predicate. Only `anyexact` treats values separately; the others join them."""
    if how in _NEGATIONS:
        opposite = condition(name, column, _NEGATIONS[how], values)
        return lambda bug: not opposite(bug)
    text = ",".join(values)
    if how.startswith("changed"):
        return _changed(REST_NAMES.get(name, name), how, text)
    if how in _COMPARISONS:
        compare, key = _COMPARISONS[how], _sort_key(name)
        limit = as_time(text) if name in _TIMES else key(text)
        return lambda bug: any(compare(key(value), limit) for value in column(bug))
    if how == "anyexact":
        wanted = {value.strip().lower() for value in values}
        return lambda bug: any(as_text(value).lower() in wanted for value in column(bug))
    matches = _word_matcher(how, text) or _text_matcher(how, text)
    return lambda bug: matches([as_text(value) for value in column(bug)])


def _sort_key(name: str) -> Callable[[Any], Any]:
    if name in _TIMES:
        return lambda time: time
    if name in _NUMBERS:
        return lambda value: value if isinstance(value, int) else as_number(value) or 0
    return lambda value: as_text(value).lower()


def _word_matcher(how: str, text: str) -> Matcher | None:
    if how.removesuffix("substr") not in ("anywords", "allwords"):
        return None
    edges = ("", "") if how.endswith("substr") else (r"(?<![^\W_])", r"(?![^\W_])")
    patterns = [re.compile(re.escape(word).join(edges), re.IGNORECASE) for word in words(text)]
    combine = any if how.startswith("any") else all
    return lambda values: combine(any(map(pattern.search, values)) for pattern in patterns)


def _text_matcher(how: str, text: str) -> Matcher:
    match how:
        case "substring":
            return lambda values: any(text.lower() in value.lower() for value in values)
        case "casesubstring":
            return lambda values: any(text in value for value in values)
        case "regexp":
            pattern = _regexp(text)
            return lambda values: any(map(pattern.search, values))
        case "isnotempty":
            return any
    raise _unknown_operator(how)


def _regexp(text: str) -> re.Pattern[str]:
    for posix, python in _POSIX_CLASSES.items():
        text = text.replace(posix, python)
    # Python warns of a bare "[" inside a set, which is how POSIX writes that character.
    text = _ESCAPE_OR_SET.sub(_escape_brackets, text)
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise BugzillaError(Code.OTHER, f"The regular expression is invalid: {error}.") from None


def _escape_brackets(match: re.Match[str]) -> str:
    members = match["members"]
    return match[0] if members is None else "[" + re.sub(r"(?<!\\)\[", r"\\[", members) + "]"


def _changed(name: str, how: str, text: str) -> Test:
    tests: dict[str, Callable[[FakeChange], bool]] = {
        "changedafter": lambda change: change.when >= as_time(text),
        "changedbefore": lambda change: change.when <= as_time(text),
        "changedfrom": lambda change: change.removed.lower() == text.lower(),
        "changedto": lambda change: change.added.lower() == text.lower(),
        "changedby": lambda change: change.who.lower() == text.lower(),
    }
    if how not in tests:
        raise _unknown_operator(how)
    return lambda bug: any(tests[how](row) for row in bug.history if row.field_name == name)


def _unknown_operator(how: str) -> BugzillaError:
    return BugzillaError(Code.UNKNOWN_OPERATOR, f"'{how}' is not a search operator.")
