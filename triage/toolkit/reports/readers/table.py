"""Reads CSV and workbooks, with a row for each value or a column for each metric.

Almost any text could be a table, so this is tried when no reader knows the file.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from triage.lib.errors import InputError
from triage.lib.spreadsheet import SheetRow, read_rows
from triage.lib.text import shorten
from triage.toolkit.reports import limits
from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    VALUE,
    Item,
    build_report,
    build_result,
    labels_of,
)
from triage.toolkit.reports.parsing.table_cells import decimal_marks, is_number, parse_cell
from triage.toolkit.reports.parsing.table_columns import (
    TableColumn,
    TableColumns,
    cell_of,
    columns_of,
    is_header,
    is_measure,
)
from triage.toolkit.reports.parsing.table_commits import (
    commit_column,
    is_commit_heading,
    is_hash,
    varies_with_commit,
    without_commit,
)
from triage.toolkit.reports.parsing.table_rows import (
    failure_in,
    is_failure_cell,
    is_skipped,
    measurement_rows,
    reason_from,
    take_statuses,
)
from triage.toolkit.reports.units import conversion, in_unit
from triage.toolkit.reports.validation import check_count

FORMAT = "csv"
NEEDS = "A table needs a header with the columns benchmark and value."

_HEAD_LENGTH = 100_000
_NO_VALUE = {"", "-", "\u2013", "\u2014", "n/a", "na", "#n/a", "null", "none"}
_DIRECTIONS = {
    Better.LOWER: re.compile(r"(?:lower|smaller|less)(?:[ _]is[ _]better)?|down"),
    Better.HIGHER: re.compile(r"(?:higher|bigger|more)(?:[ _]is[ _]better)?|up"),
}
_PARAMETERS = {
    *("n", "size", "input size", "batch size", "threads", "workers", "jobs", "concurrency"),
    *("scenario", "profile", "version"),
}
_PARAMETER = re.compile(r"^param: ?", re.IGNORECASE)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Table:
    header: SheetRow
    body: list[SheetRow]
    columns: TableColumns
    # Those of `columns` with measurements.
    values: list[TableColumn]
    statuses: list[TableColumn]
    commit: TableColumn | None
    # The decimal marks that it uses.
    marks: set[str]
    notes: list[str]

    def items(self, rows: list[SheetRow]) -> Iterator[Item]:
        others = (column for column in self.columns.others if column not in self.values)
        named = {column.place: _PARAMETER.sub("", column.title) for column in others}
        for row in rows:
            labels = labels_of({named[i]: cell for i, cell in enumerate(row.cells) if i in named})
            if is_skipped(row, self.statuses):
                yield f"Row {row.number} is left out: it was skipped."
            else:
                yield from self._row_items(row, labels)

    def _row_items(self, row: SheetRow, labels: dict[str, str]) -> Iterator[Item]:
        name = cell_of(row, self.columns.roles.get("benchmark"))
        reason = failure_in(row, self.statuses)
        filled = [c for c in self.values if cell_of(row, c).lower() not in _NO_VALUE]
        if reason:
            yield Failure(name, reason, labels)
        elif not filled:
            yield f"Row {row.number} is left out: it has no value."
        for column in filled:
            if is_failure_cell(cell := cell_of(row, column)):
                yield Failure(name, reason or reason_from(cell), labels)
            elif not reason or is_number(cell):
                yield _result(self, row, column, labels)


def parse_workbook(content: bytes) -> Table | None:
    rows = read_rows(content, _is_header, most=limits.MAX_MEASUREMENTS + 1)
    return _table(rows, {"."}) if rows else None


def parse_csv(text: str) -> Table | None:
    head = text[:_HEAD_LENGTH]
    if not read_rows(head.replace("\0", "").encode(), _is_header, most=0):
        return None
    rows = read_rows(text.encode(), _is_header, most=limits.MAX_MEASUREMENTS + 1)
    narrowest = min(len(row.cells) for row in rows[:-1] or rows)
    last = rows[-1].cells
    if not text.endswith("\n") and len(last) < narrowest and not is_failure_cell(last[-1]):
        raise InputError(f"The file is cut short in row {rows[-1].number}.")
    # Semicolons come from countries where a point may group thousands.
    first_heading = re.escape(next(filter(None, rows[0].cells)))
    return _table(rows, set() if re.search(rf'{first_heading}"? *;', head) else {"."})


def reports_in(table: Table | None) -> list[Report]:
    if not table:
        return []
    commits = {cell_of(row, table.commit) for row in table.body} - {""}
    if len(commits) > 1:
        raise InputError(
            f"The table has results of {len(commits):,} commits, and a report is of one. To find "
            "the changes in such a history, use `triage report changes FILE`. To compare or upload "
            "results, give each commit its own file."
        )
    if "benchmark" not in table.columns.roles:
        return []
    items = list(table.items(table.body))
    items += _parameter_warnings(table.values, [i for i in items if isinstance(i, Result)])
    return [build_report(FORMAT, [*table.notes, *items], commit=next(iter(commits), None))]


def _is_header(cells: list[str]) -> bool:
    """Detect the header row. A history needs no benchmark column; a title may name a commit."""
    return is_header(cells) or (
        any(map(is_commit_heading, cells))
        and sum(map(bool, cells)) > 1
        and not any(is_number(cell) or is_hash(cell) for cell in cells)
    )


def _table(rows: list[SheetRow], usual_marks: set[str]) -> Table:
    header, *body = rows
    check_count(len(body), "measurements", limits.MAX_MEASUREMENTS)
    columns = columns_of(header.cells)
    check_count(len(columns.others), "columns", limits.MAX_COLUMNS)
    notes: list[str] = []
    body = measurement_rows(header, body, columns, notes)
    _check_widths(header, body)
    if commit := commit_column(header, body, columns):
        columns = without_commit(columns, commit, body)
    columns, statuses = take_statuses(columns, body)
    values = _value_columns(columns, body)
    if commit:
        # A size is usually a parameter, but one that changes with the commit was measured.
        sizes = [column for column in columns.others if column.unit and column not in values]
        values += [c for c in sizes if varies_with_commit(c, commit, columns, body)]
    check_count(len(body) * len(values), "measurements", limits.MAX_MEASUREMENTS)
    cells = [cell for row in body for column in values if is_number(cell := cell_of(row, column))]
    marks = decimal_marks(cells) or (set() if any("," in cell for cell in cells) else usual_marks)
    return Table(header, body, columns, values, statuses, commit, marks, notes)


def _check_widths(header: SheetRow, body: list[SheetRow]) -> None:
    width = max(place for place, heading in enumerate(header.cells, start=1) if heading)
    if row := next((row for row in body if any(row.cells[width:])), None):
        raise InputError(
            f"Row {row.number} has more cells than the header; put a number or name that has "
            "the separator in it between quotation marks."
        )


def _parameter_warnings(values: list[TableColumn], results: list[Result]) -> Iterator[str]:
    """Warn of a column that may be a parameter: read as a metric, it merges distinct rows."""
    bare = {column.title for column in values if not column.unit} if len(values) > 1 else set()
    first: dict[tuple[object, ...], float] = {}
    for r in (r for r in results if not r.unit and r.metric in bare and math.isfinite(r.value)):
        if first.setdefault((r.benchmark, r.metric, *r.labels.items()), r.value) != r.value:
            bare.remove(r.metric)
            title = shorten(r.metric)
            yield (
                f"{title!r} is read as a metric, so rows that differ in it are samples. If it "
                f"tells benchmarks apart, head it 'param: {title}'."
            )


def _value_columns(columns: TableColumns, body: list[SheetRow]) -> list[TableColumn]:
    """Return the columns with measurements. Beside a value column, plain numbers are parameters."""
    # Under another heading, "timeout" may name a scenario.
    measures = {column.place for column in columns.others if is_measure(column)}
    filled = {
        place
        for row in body
        for place, cell in enumerate(row.cells)
        if cell and (is_number(cell) or (place in measures and is_failure_cell(cell)))
    }
    numeric = [column for column in columns.others if column.place in filled]
    metrics = [c for c in numeric if c.key not in _PARAMETERS and not _PARAMETER.match(c.title)]
    if "value" in columns.roles:
        return [columns.roles["value"], *(column for column in metrics if column.unit)]
    # A size is what was measured if nothing else is.
    return metrics or [column for column in numeric if column.unit]


def _result(table: Table, row: SheetRow, column: TableColumn, labels: dict[str, str]) -> Result:
    columns, marks = table.columns, table.marks

    def under(role: str) -> str:
        return cell_of(row, columns.roles.get(role))

    # In a history without such a column, each column of values is a benchmark.
    name = under("benchmark") if "benchmark" in columns.roles else under("metric") or column.title
    if not name:
        raise InputError(f"Row {row.number} has a value, but no benchmark.")
    value, attached = parse_cell(cell_of(row, column), marks, row.number)
    is_only = column == columns.roles.get("value")
    unit = _unit(row, column, columns, attached)
    spread = _spread(row, columns.roles.get("spread"), marks, value, unit) if is_only else None
    return build_result(
        name,
        (under("metric") or VALUE) if is_only else f"{under('metric')} {column.title}".strip(),
        unit,
        value,
        spread=spread,
        better=_better(row, columns.roles.get("better")) or column.better,
        labels=labels,
    )


def _spread(
    row: SheetRow, column: TableColumn | None, marks: set[str], value: float, unit: str
) -> float | None:
    """Return the spread in the unit of the value, or None if it does not convert."""
    cell = cell_of(row, column)
    if not column or not is_number(cell):
        return None
    spread, own = parse_cell(cell, marks, row.number)
    # JMH's heading has the confidence level where a unit would be.
    own = own or ("" if is_number(column.unit) else column.unit) or unit
    if own == "%" != unit:
        return abs(value) * spread / 100
    converted = in_unit(Result("", "", own, spread), unit)
    return converted.value if converted else None


def _unit(row: SheetRow, column: TableColumn, columns: TableColumns, attached: str) -> str:
    shared = columns.roles.get("unit")
    of_row = cell_of(row, shared) or (shared.unit if shared else "")
    is_only = column == columns.roles.get("value")
    if "time" in column.key or (is_only and not of_row):
        of_row = cell_of(row, columns.roles.get("time unit")) or of_row
    if is_number(of_row) and of_row[-1].isdigit():
        raise InputError(
            f"Row {row.number} has the number {shorten(of_row)} as its unit; put a value with a "
            "decimal comma between quotation marks."
        )
    own = attached or column.unit
    if is_only and own and of_row and conversion(own) != conversion(of_row):
        raise InputError(
            f"Row {row.number} has two units, {shorten(own)!r} and {shorten(of_row)!r}."
        )
    return own or of_row


def _better(row: SheetRow, column: TableColumn | None) -> Better | None:
    word = cell_of(row, column).lower()
    if not column or not word:
        return None
    if word in _TRUTHS and column.key.endswith(" is better"):
        return Better.LOWER if _TRUTHS[word] == column.key.startswith("lower") else Better.HIGHER
    for better, pattern in _DIRECTIONS.items():
        if pattern.fullmatch(word):
            return better
    raise InputError(f"Row {row.number} has {shorten(word)!r} where lower or higher belongs.")
