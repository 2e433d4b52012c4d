"""Selects the rows of a table that are measurements, without totals, aggregates or prose."""

from triage.lib.spreadsheet import SheetRow
from triage.toolkit.reports.parsing.table_cells import is_not_finite, is_number
from triage.toolkit.reports.parsing.table_columns import TableColumns, cell_of
from triage.toolkit.reports.parsing.table_statuses import says_failed

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "geomean"}
_GOOGLE_HEADER = ["name", "iterations", "real_time", "cpu_time", "time_unit"]
_JMH_HEADER = ["Benchmark", "Mode"]
_AGGREGATES = {"mean", "median", "stddev", "cv", "BigO", "RMS"}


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
    has_outcome = any(is_number(cell) or says_failed(cell) for cell in row.cells)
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
