"""Detects failed and skipped benchmarks in a table, from status columns or value cells."""

import re
import unicodedata

from triage.lib.spreadsheet import SheetRow
from triage.lib.text import shorten
from triage.toolkit.reports.parsing.table_cells import is_number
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


def says_failed(cell: str) -> bool:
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
        has_words = any(cell in _PASSED | _SKIPPED or says_failed(cell) for cell in cells)
        return has_words and not (key == "result" and any(map(is_number, cells)))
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
