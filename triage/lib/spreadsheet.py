"""Reads rows from CSV and Excel files, and writes CSV that is safe from formula injection."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from triage.lib.decoding import Warn, decode, log_warning
from triage.lib.errors import InputError
from triage.lib.text import printable
from triage.lib.workbook import UNCALCULATED, read_sheets

MAX_FILE_BYTES = 5_000_000
MAX_TITLE_ROWS = 50
MAX_CSV_COLUMNS = 16_384  # Excel's maximum, which it sometimes saves in full.

_SEPARATORS = ",;\t|"
# Spreadsheets skip white space and invisible characters, and some take the full-width signs too.
_SKIPPED = r"'\s\xad\u061c\u200b-\u200f\u2060\ufeff"
_FORMULA = re.compile(rf"[{_SKIPPED}]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_OTHER_SEPARATOR = re.compile(r"[;\t]")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATOR_HINT = re.compile(r'\A"?sep=."?\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class SheetRow:
    number: int  # As the spreadsheet shows it.
    cells: list[str]


def read_rows(
    content: bytes,
    is_header: Callable[[list[str]], bool],
    *,
    most: int,
    encoding: str | None = None,
    warn: Warn = log_warning,
) -> list[SheetRow]:
    """Return the header and up to `most` non-empty rows below it; [] if there is no header."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if content.startswith(_ZIP):
        return _workbook_rows(content, is_header)[: most + 1]
    if content.startswith(_OLD_OFFICE):
        raise InputError("The workbook is an .xls or has a password; save it as CSV or .xlsx.")
    text = _SEPARATOR_HINT.sub("", decode(content, encoding, warn))
    if "\0" in text:
        raise InputError("The file is not text in an encoding that we know; save it as CSV UTF-8.")
    for separator in _SEPARATORS:
        if start := _header_number(text, separator, is_header):
            rows = (r for r in _split(text, separator) if r.number >= start and any(r.cells))
            return list(islice(rows, most + 1))
    return []


def write_csv(rows: Iterable[Sequence[object]]) -> str:
    output = io.StringIO()
    plain = csv.writer(output, lineterminator="\n")
    quoting = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        cells = list(map(_escape_formula, row))
        (quoting if any(map(_hides_formula, cells)) else plain).writerow(cells)
    return output.getvalue()


def _workbook_rows(content: bytes, is_header: Callable[[list[str]], bool]) -> list[SheetRow]:
    for sheet in read_sheets(content):
        rows = [
            SheetRow(number, [_unescape_cell(cell) for cell in cells]) for number, cells in sheet
        ]
        for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
            if is_header(row.cells):
                return _trim_to_header(rows[index:])
    return []


def _trim_to_header(rows: list[SheetRow]) -> list[SheetRow]:
    """Cut the rows to the header's width. In a workbook, extra cells are only notes."""
    width = max(place for place, heading in enumerate(rows[0].cells, start=1) if heading)
    table = [SheetRow(row.number, row.cells[:width]) for row in rows if any(row.cells[:width])]
    for row in table:
        if UNCALCULATED in row.cells:
            raise InputError(
                f"Row {row.number} has a formula without a result; open the file in a spreadsheet "
                "and save it again."
            )
    return table


def _header_number(text: str, separator: str, is_header: Callable[[list[str]], bool]) -> int:
    try:
        top = islice(_split(text, separator), MAX_TITLE_ROWS + 1)
        return next((row.number for row in top if is_header(row.cells)), 0)
    except InputError:
        return 0


def _split(text: str, separator: str) -> Iterable[SheetRow]:
    # Append a sentinel line. It ends up inside a cell only if a quotation mark was left open.
    lines = io.StringIO(f"{text.rstrip(chr(0x1A))}\n\0", newline="")
    number = 0
    try:
        for number, cells in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1
        ):
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                raise InputError(f"Row {number} opens a quotation mark that is never closed.")
            if len(cells) > MAX_CSV_COLUMNS:
                raise InputError(f"Row {number} is over the limit of {MAX_CSV_COLUMNS:,} columns.")
            yield SheetRow(number, [_unescape_cell(cell) for cell in cells])
    except csv.Error:
        raise InputError(f"Row {number + 1} has a cell that is too long to read.") from None


def _escape_formula(cell: object) -> object:
    """Escape a cell that a spreadsheet would run as a formula. Negative numbers are safe."""
    if isinstance(cell, int | float):
        return cell
    # `printable` also replaces control characters, such as a lone CR that would start a row.
    text = printable(str(cell))
    return f"'{text}" if _FORMULA.match(text) else text


def _hides_formula(cell: object) -> bool:
    """Return whether splitting the unquoted cell at `;` or a tab would expose a formula."""
    return any(map(_FORMULA.match, _OTHER_SEPARATOR.split(str(cell))[1:]))


def _unescape_cell(cell: str) -> str:
    cell = cell.replace("\u200b", "").replace("\ufeff", "").strip()
    return cell[1:].strip() if cell.startswith("'") and _FORMULA.match(cell) else cell
