"""Decides which rows of a table are measurements, and which report a failure."""

import re
import unicodedata

from triage.lib.spreadsheet import SheetRow
from triage.lib.text import shorten
from triage.toolkit.reports.parsing.table_cells import is_not_finite, is_number
from triage.toolkit.reports.parsing.table_columns import TableColumn, TableColumns, cell_of

_FAILED = re.compile(
    r"(?:fail(?:ed|ure|s)?|err(?:or(?:ed)?)?|time(?:d[ _-]?|[ _-])?out|crash(?:ed)?|killed|oom"
    r"|out of memory|panic(?:ked)?|abort(?:ed)?|segfault|exception|broken|cancell?ed|dnf"
    r"|#(?:value|ref|error)!)(?:!|\s?[:(].*)?",
    re.IGNORECASE | re.DOTALL,
)
_PASSED = {"ok", "pass", "passed", "success", "successful", "succeeded", "done", "good"}
_PASSED |= {"complete", "completed", "finished", "\u2713", "\u2714", "\u2705"}
_SKIPPED = {"skip", "skipped", "ignored", "disabled"}
_YES, _NO = {"true", "yes", "1"}, {"false", "no", "0"}
_BLANK = {"", "-", "none", "null", "n/a"}

_STATUSES = {"status", "outcome", "result", "state", "verdict"}
_EXIT_CODES = {"exit", "exit code", "exitcode", "exit status", "return code", "returncode", "rc"}
_SUCCESSES = {"success", "succeeded", "passed", "ok"}
_FAILURES = {"error occurred", "failed", "error"}
_MESSAGES = {"error message", "error", "exception"}

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "geomean"}
_GOOGLE_HEADER = ["name", "iterations", "real_time", "cpu_time", "time_unit"]
_JMH_HEADER = ["Benchmark", "Mode"]
_AGGREGATES = {"mean", "median", "stddev", "cv", "BigO", "RMS"}


def is_failure_cell(cell: str) -> bool:
    return bool(_FAILED.fullmatch(_word(cell)))


def reason_from(cell: str) -> str:
    return f"its row says {shorten(cell)!r}"


def take_statuses(
    columns: TableColumns, body: list[SheetRow]
) -> tuple[TableColumns, list[TableColumn]]:
    """Return the other columns, and those that say how each run ended."""
    roles, others = dict(columns.roles), list(columns.others)
    # A column "result" may say "pass" or "fail", beside one with the measurements.
    value = roles.get("value")
    if value and value.key == "result" and others and _is_status(value, body):
        others.append(roles.pop("value"))
    statuses = [column for column in others if _is_status(column, body)]
    return TableColumns(roles, [column for column in others if column not in statuses]), statuses


def _is_status(column: TableColumn, body: list[SheetRow]) -> bool:
    key = column.key
    if column.unit or key not in _STATUSES | _EXIT_CODES | _SUCCESSES | _FAILURES | _MESSAGES:
        return False
    cells = {_word(cell_of(row, column)) for row in body} - _BLANK
    if key in _STATUSES:
        # It may also be a parameter, such as HTTP's 404 or a cold state.
        matches_search = any(cell in _PASSED | _SKIPPED or is_failure_cell(cell) for cell in cells)
        return matches_search and not (key == "result" and any(map(is_number, cells)))
    # An error may also be a margin, and the successes a count.
    if key in _MESSAGES:
        return key == "error message" or not any(map(is_number, cells))
    return key in _EXIT_CODES or cells <= _YES | _NO


def is_skipped(row: SheetRow, statuses: list[TableColumn]) -> bool:
    cells = {column.key: _word(cell_of(row, column)) for column in statuses}
    # Google Benchmark fills this column only for an error or a skip.
    is_of_google = cells.get("error occurred") == "false" and row.cells[1] == ""
    return is_of_google or any(cell in _SKIPPED for cell in cells.values())


def failure_in(row: SheetRow, statuses: list[TableColumn]) -> str:
    """Return the failure reason, or "". Any status not known to be good is a failure."""
    for column in sorted(statuses, key=lambda column: column.key not in _MESSAGES):
        cell = cell_of(row, column)
        word = _word(cell)
        if word in _BLANK or word in _PASSED:
            continue
        if column.key in _EXIT_CODES:
            if word not in ("0", "0.0"):
                return f"it exited with status {shorten(cell)}"
        elif column.key == "error message":
            return f"it reported an error: {cell}"
        elif word not in (_YES if column.key in _SUCCESSES else _NO):
            return f"its {column.title} is {shorten(cell)!r}"
    return ""


def _word(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().removesuffix(".")


def measurement_rows(
    header: SheetRow, rows: list[SheetRow], columns: TableColumns, notes: list[str]
) -> list[SheetRow]:
    body = [row for row in rows if len(row.cells) > 1 and row.cells != header.cells]
    strays = [row for row in rows if len(row.cells) == 1]
    # A line of the log after the table may have the separator in it.
    while len(body) > 1 and _is_prose(body[-1], body[0]):
        strays.append(body.pop())
    notes += [f"Row {n} is not part of the table." for n in sorted(row.number for row in strays)]
    if _ends_with_total(body, columns):
        notes.append(f"Row {body.pop().number} is left out: it sums up the others.")
    if header.cells[:2] == _JMH_HEADER:
        body = _without_empty_counters(body, columns, notes)
    return _without_aggregates(body) if header.cells[:5] == _GOOGLE_HEADER else body


def _is_prose(row: SheetRow, first: SheetRow) -> bool:
    is_short = len(row.cells) < len(first.cells)
    has_outcome = any(is_number(cell) or is_failure_cell(cell) for cell in row.cells)
    return is_short and all(row.cells) and not has_outcome


def _ends_with_total(body: list[SheetRow], columns: TableColumns) -> bool:
    """Detect a totals row. A benchmark may be called "total" too, but then its row is full."""
    return (
        len(body) > 1
        and cell_of(body[-1], columns.roles.get("benchmark")).lower().rstrip(":") in _TOTALS
        and sum(map(bool, body[-1].cells)) < min(sum(map(bool, row.cells)) for row in body[:-1])
    )


def _without_empty_counters(
    body: list[SheetRow], columns: TableColumns, notes: list[str]
) -> list[SheetRow]:
    """Drop JMH's secondary metrics, named like `Parse.run:gc.time`, that are not finite."""
    kept = []
    for row in body:
        if ":" in row.cells[0] and is_not_finite(cell_of(row, columns.roles.get("value"))):
            notes.append(f"Row {row.number} is left out: it is not finite.")
        else:
            kept.append(row)
    return kept


def _without_aggregates(body: list[SheetRow]) -> list[SheetRow]:
    """Drop Google Benchmark's aggregates, but keep a mean whose repetitions were left out."""
    names = {row.cells[0] for row in body}
    kept = []
    for row in body:
        name, _, suffix = row.cells[0].rpartition("_")
        is_fit = suffix in ("BigO", "RMS") and not row.cells[1]
        if not (is_fit or (suffix in _AGGREGATES and f"{name}_stddev" in names)):
            kept.append(row)
        elif suffix == "mean" and name not in names:
            kept.append(SheetRow(row.number, [name, *row.cells[1:]]))
    return kept
