"""Finds a table's commit column. A table with several commits is a history, not a report."""

import re

from triage.lib.errors import InputError
from triage.lib.spreadsheet import SheetRow
from triage.toolkit.reports.parsing.table_cells import is_number
from triage.toolkit.reports.parsing.table_columns import (
    TableColumn,
    TableColumns,
    cell_of,
    column_of,
)

_HASH = re.compile(r"(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,64}(?:-dirty)?", re.IGNORECASE)
_HEADING = re.compile(
    r"(?:(?:git|hg|svn|head|short|full|source) ?)?(?:commit|revision|rev|changeset|sha)"
    r"(?: ?(?:id|hash|sha1?))?|git ?(?:hash|ref|sha1)"
)
# These name a commit only if hashes stand under them: `hash` may also be "md5".
_DOUBTFUL_HEADING = re.compile(r"(?:\w+ )?(?:hash|sha1?|ref|id|build|version|git|commit)")
# These change with the commit, and tell no benchmarks apart.
_ABOUT_A_COMMIT = re.compile(
    r"(?:commit|committer|author|parent)\b.*|message|subject|title|tag|version|pr|pull request"
    r"|(?:build|run|job|pipeline)(?: (?:id|number|url))?|url|datetime|(?:created|committed) at"
)
_DATES = ("commit date", "committed at", "commit time", "date", "datetime", "timestamp", "time")


def is_hash(cell: str) -> bool:
    return bool(_HASH.fullmatch(cell))


def is_commit_heading(heading: str) -> bool:
    column = column_of(0, heading)
    return not column.unit and bool(_HEADING.fullmatch(column.key.replace("-", " ")))


def commit_column(
    header: SheetRow, body: list[SheetRow], columns: TableColumns
) -> TableColumn | None:
    if sum(map(is_hash, header.cells)) > 1:
        raise InputError(
            "The table has a column for each of several commits, and a report is of one commit. "
            "With a row for each commit and a column named commit, `triage report changes` finds "
            "the changes in it."
        )
    every = list(map(column_of, range(len(header.cells)), header.cells))
    for column in every:
        # SHA may also be a parameter, such as 256.
        if is_commit_heading(header.cells[column.place]) and not _are_sizes(column, body):
            return column
    for column in every:
        if column == columns.roles.get("benchmark"):
            if len(_hashes(column, body)) > 2:
                return column
        elif _DOUBTFUL_HEADING.fullmatch(column.key) and (hashes := _hashes(column, body)):
            # The hash of each benchmark's input or output is the same for all its rows.
            name = columns.roles.get("benchmark")
            pairs = {(cell_of(row, name), cell_of(row, column)) for row in body}
            is_one = len(hashes) == 1 and column.key in ("hash", "ref", "git", "sha1")
            if is_one or len(pairs) > len(dict(pairs)):
                return column
    return None


def _are_sizes(column: TableColumn, body: list[SheetRow]) -> bool:
    sizes = {"1", "224", "256", "384", "512"}
    return column.key == "sha" and all(cell_of(row, column) in sizes for row in body)


def _hashes(column: TableColumn, body: list[SheetRow]) -> set[str]:
    """Return the column's cells if they are hashes. One in 27 short hashes has only digits."""
    cells = {cell_of(row, column) for row in body} - {""}
    others = [cell for cell in cells if not is_hash(cell)]
    is_hexadecimal = all(re.fullmatch("[0-9a-fA-F]{7,64}", cell) for cell in others)
    return cells if is_hexadecimal and len(others) * 2 <= len(cells) and not column.unit else set()


def without_commit(
    columns: TableColumns, commit: TableColumn, body: list[SheetRow]
) -> TableColumns:
    """Drop the commit column and, in a history, the columns that describe the commit."""
    commits = {cell_of(row, commit) for row in body} - {""}

    def describes(column: TableColumn) -> bool:
        if len(commits) < 2 or column.unit:
            return False
        if _ABOUT_A_COMMIT.fullmatch(column.key):
            return True
        pairs = {(cell_of(row, commit), cell_of(row, column)) for row in body}
        texts = {cell for _, cell in pairs if not is_number(cell)}
        return len(pairs) == len(texts) == len(commits) > 2

    others = [column for column in columns.others if column != commit and not describes(column)]
    return TableColumns({role: c for role, c in columns.roles.items() if c != commit}, others)


def varies_with_commit(
    column: TableColumn, commit: TableColumn, columns: TableColumns, body: list[SheetRow]
) -> bool:
    """Return whether the column has one value per benchmark and commit, and that value varies."""
    name = columns.roles.get("benchmark")
    cells = {(cell_of(row, name), cell_of(row, commit), cell_of(row, column)) for row in body}
    is_one_each = len(cells) == len({cell[:2] for cell in cells})
    return is_one_each and len({cell[::2] for cell in cells}) > len({cell[0] for cell in cells})


def date_column(header: SheetRow, body: list[SheetRow]) -> TableColumn | None:
    by_key = {c.key: c for c in map(column_of, range(len(header.cells)), header.cells)}
    found = (by_key[key] for key in _DATES if key in by_key and not by_key[key].unit)
    # A plain number under "time" is a measurement.
    return next((c for c in found if "time" not in c.key.split() or _has_date(c, body)), None)


def _has_date(column: TableColumn, body: list[SheetRow]) -> bool:
    return any(re.match(r"\d{4}-\d\d-\d\d", cell_of(row, column)) for row in body[:1])
