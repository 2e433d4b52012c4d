"""Infers the role and unit of each column of a table from its heading."""

import re
import unicodedata
from dataclasses import dataclass, replace

from triage.lib.errors import InputError
from triage.lib.spreadsheet import SheetRow
from triage.lib.text import shorten
from triage.toolkit.reports.model import Better
from triage.toolkit.reports.units import SECONDS, direction

# In each, the first that the table has is taken.
_ROLES = {
    "benchmark": ("benchmark", "benchmark name", "name", "test", "test name", "command"),
    "metric": ("metric", "measure", "mode"),
    "value": ("value", "score", "result", "mean", "median"),
    "unit": ("unit", "units"),
    "time unit": ("time unit",),
    "better": ("better", "direction", "lower is better", "higher is better"),
    "spread": ("spread", "stddev", "std dev", "stdev", "score error"),
}
# These differ between the repeats of a benchmark, and so must not tell benchmarks apart.
_IGNORED = {
    *("", "#", "id", "index", "run", "iteration", "iterations", "repetition", "sample", "samples"),
    *("trial", "rounds", "date", "timestamp", "note", "notes", "comment", "comments"),
    *("remark", "remarks"),
}
_STATISTICS = {"min", "max", "mean", "median", "user"}
# These tools write seconds without a unit. Each is recognised by otherwise unused columns.
_IN_SECONDS = ({"command", "user", "system"}, {"name", "iqr", "outliers", "ops"})
_BRACKETED = re.compile(r"(.*?)\s?[(\[]([^()\[\]]+)[)\]]")
_STATISTIC = re.compile(r"p\d[\d.]*|mean|median|avg|max", re.IGNORECASE)
_DIRECTION = re.compile(r"(?<=.)[ ,;]*\b(lower|higher) is better", re.IGNORECASE)
_MEASURE = re.compile(r"\b(?:time|duration|latency|memory|throughput)\b")
_TIMES = {"ns", "us", "\u03bcs", "ms", "sec", "seconds"}
# As in `time_ms`.
_SUFFIXES = {*_TIMES, "s", "bytes", "kb", "mb", "kib", "mib"}
# As in `ns/op`, `bytes_per_second` and `read_mb_s`.
_RATIO = re.compile(r"\b(\w+)(?:/| per )(\w+)$|\b(ops|req|[kmg]i?b|bytes) (s|sec)$", re.IGNORECASE)
_HEADING_LENGTH = 500


@dataclass(frozen=True)
class TableColumn:
    place: int
    title: str
    unit: str
    better: Better | None = None

    @property
    def key(self) -> str:
        return " ".join(self.title.lower().replace("_", " ").split())


@dataclass(frozen=True)
class TableColumns:
    roles: dict[str, TableColumn]
    # Metrics or labels.
    others: list[TableColumn]


def cell_of(row: SheetRow, column: TableColumn | None) -> str:
    return row.cells[column.place] if column and column.place < len(row.cells) else ""


def is_measure(column: TableColumn) -> bool:
    return bool(column.unit or _MEASURE.search(column.key))


def is_header(cells: list[str]) -> bool:
    columns = [column_of(place, cell) for place, cell in enumerate(cells) if cell]
    keys = {column.key for column in columns}
    has_values = keys & set(_ROLES["value"]) or any(map(is_measure, columns))
    is_named = keys & set(_ROLES["benchmark"])
    return len(columns) > 1 and bool("benchmark" in keys or (is_named and has_values))


def columns_of(header: list[str]) -> TableColumns:
    by_key: dict[str, TableColumn] = {}
    for column in map(column_of, range(len(header)), header):
        if column.key in by_key:
            raise InputError(f"The table has two columns named {shorten(column.title)!r}.")
        if column.key not in _IGNORED:
            by_key[column.key] = column
    roles = {}
    for role, keys in _ROLES.items():
        if key := next((key for key in keys if key in by_key), None):
            roles[role] = by_key.pop(key)
    for signs in _IN_SECONDS:
        if "benchmark" in roles and signs <= {roles["benchmark"].key, *by_key}:
            roles.setdefault("unit", TableColumn(len(header), "", SECONDS))
            by_key = {key: column for key, column in by_key.items() if key not in signs}
    others = list(by_key.values())
    if "value" in roles:
        # A "time" column without a unit is a timestamp.
        others = [c for c in others if c.key not in _STATISTICS and (c.unit or c.key != "time")]
    return TableColumns(roles, others)


def column_of(place: int, heading: str) -> TableColumn:
    heading = " ".join(unicodedata.normalize("NFKC", heading[:_HEADING_LENGTH]).split())
    if found := _DIRECTION.search(heading):
        rest = heading.replace(found[0], "").replace("()", "").replace("[]", "").strip()
        if rest:
            return replace(column_of(place, rest), better=Better(found[1].lower()))
    if (found := _BRACKETED.fullmatch(heading)) and not _STATISTIC.fullmatch(found[2]):
        return TableColumn(place, found[1] or heading, found[2].strip())
    words = heading.replace("_", " ")
    if (found := _RATIO.search(words)) and direction(
        ratio := "/".join(filter(None, found.groups()))
    ):
        return TableColumn(place, heading, ratio)
    title, _, unit = words.rpartition(" ")
    if title and unit.lower() in _SUFFIXES and not title.lower().endswith("per"):
        return TableColumn(place, heading[: len(title)].removesuffix(" in"), unit)
    is_unit = heading.lower() in _TIMES or direction(unit) is Better.HIGHER
    return TableColumn(place, heading, unit if is_unit else "")
