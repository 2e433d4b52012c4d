"""Parses a search's parameters. Like Bugzilla, it silently drops those that it cannot use."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.model import UNSET, User
from triage.sandbox.bugzilla.search.conditions import Test, columns, condition
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import (
    Params,
    as_bool,
    as_number,
    as_text,
    as_time,
    format_time,
    one_or_many,
    words,
)
from triage.sandbox.bugzilla.vocabulary import COLUMN_NAMES

_CHART_FIELD = re.compile(r"f([0-9]{1,6})")
_OLD_CHART_FIELD = re.compile(r"field(\d+-\d+)-\d+")
_RELATIVE_TIME = re.compile(r"-?([0-9]{1,4})([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
# A real site would apply these, so dropping them like unknown names would mislead.
_NOT_MODELLED = ("quicksearch", "chfieldfrom", "chfieldto", "chfield", "email1", "email2")
_DEFAULT_OPERATORS = {
    "short_desc": "allwordssubstr",
    "status_whiteboard": "allwordssubstr",
    "bug_file_loc": "allwordssubstr",
    "keywords": "allwords",
}
_MADE_INTO_CHARTS = {
    "delta_ts": "greaterthaneq",
    "creation_ts": "greaterthaneq",
    "assigned_to": "anywordssubstr",
    "reporter": "anywordssubstr",
    "longdesc": "anywordssubstr",
    "cc": "anywordssubstr",
}


class Filters:
    def __init__(self, store: Store, reader: User, params: Params, now: datetime) -> None:
        self._reader = reader
        self._now = now
        self._vocabulary = store.vocabulary
        self._columns = columns(store, reader)
        self._params = {COLUMN_NAMES.get(name, name): value for name, value in params.items()}
        for name in _NOT_MODELLED:
            if params.get(name):
                raise BugzillaError(Code.OTHER, f"The fake server cannot search by '{name}'.")
        #: The only bugs that can match, when the search names them.
        self.ids = self._take_ids()
        self._move_into_charts()
        charts = self._chart_group(iter(self._chart_numbers()), self._params.get("j_top"))
        self.tests = [*self._plain_filters(), *self._old_charts(), *filter(None, [charts])]

    def _take_ids(self) -> set[int] | None:
        if self._params.get("bug_id_type", "anyexact") != "anyexact":
            return None
        ids = words(self._params.pop("bug_id", None))
        return {as_number(word) or 0 for word in ids} if ids else None

    def _chart_numbers(self) -> list[int]:
        return sorted(int(match[1]) for match in map(_CHART_FIELD.fullmatch, self._params) if match)

    def _move_into_charts(self) -> None:
        # Bugzilla counts the charts instead of finding the highest, so after a gap in their
        # numbers it overwrites one.
        number = len(self._chart_numbers())
        for name, how in _MADE_INTO_CHARTS.items():
            if name in self._params:
                value = " ".join(one_or_many(self._params.pop(name)))
                number += 1
                if name.endswith("_ts"):
                    value = format_time(as_time(value))
                self._params |= {f"f{number}": name, f"o{number}": how, f"v{number}": value}

    def _plain_filters(self) -> Iterator[Test]:
        for name, column in self._columns.items():
            values = [value for value in one_or_many(self._params.get(name)) if value.strip()]
            if name == "bug_status":
                values = self._statuses(values)
            if name == "resolution":  # Only here: to a chart, "---" is no resolution's name.
                values = ["" if value == UNSET else value for value in values]
            if values:
                how = self._params.get(f"{name}_type") or _DEFAULT_OPERATORS.get(name, "anyexact")
                yield condition(name, column, as_text(how), values)

    def _statuses(self, values: list[str]) -> list[str]:
        legal = self._vocabulary.choices["status"]
        closed = self._vocabulary.closed_statuses
        return [
            status
            for status in legal
            if {status, "__all__", "__closed__" if status in closed else "__open__"} & set(values)
        ]

    def _chart_group(self, numbers: Iterator[int], joiner: object) -> Test | None:
        """Read charts up to the closing parenthesis, or the end."""
        tests = []
        for number in numbers:
            name = self._params.get(f"f{number}")
            if name == "CP":
                break
            if name == "OP":
                test = self._chart_group(numbers, self._params.get(f"j{number}"))
            else:
                test = self._chart(f"f{number}", f"o{number}", f"v{number}")
            if test is not None:
                tests.append(_negate(test) if as_bool(self._params.get(f"n{number}")) else test)
        return _combine(tests, joiner) if tests else None

    def _old_charts(self) -> list[Test]:
        rows: defaultdict[str, list[Test]] = defaultdict(list)
        for match in filter(None, map(_OLD_CHART_FIELD.fullmatch, self._params)):
            place = match[0].removeprefix("field")
            if test := self._chart(match[0], f"type{place}", f"value{place}"):
                rows[match[1]].append(test)
        return [_combine(alternatives, "OR") for alternatives in rows.values()]

    def _chart(self, *keys: str) -> Test | None:
        name, how, value = (",".join(one_or_many(self._params.get(key))) for key in keys)
        has_value = value.strip() or how in ("isempty", "isnotempty")
        if "noop" in (name, how) or not (name and how and has_value):
            return None
        if name not in self._columns:
            raise BugzillaError(Code.UNKNOWN_CHART_FIELD, f'Can\'t use "{name}" as a field name.')
        value = self._expand(name, value)
        values = value.split(",") if how == "anyexact" else [value]
        return condition(name, self._columns[name], how, values)

    def _expand(self, name: str, value: str) -> str:
        """Expand `%user%`, and relative times such as `-2d`."""
        if value == "%user%" and self._reader.login:
            return self._reader.login
        if name.endswith("_ts") and (ago := _RELATIVE_TIME.fullmatch(value)):
            return format_time(self._now - timedelta(hours=int(ago[1]) * _HOURS[ago[2]]))
        return value


def _negate(test: Test) -> Test:
    return lambda bug: not test(bug)


def _combine(tests: list[Test], joiner: object) -> Test:
    combine = any if joiner == "OR" else all
    return lambda bug: combine(test(bug) for test in tests)
