"""Reads the cells of an .xlsx file as text, within limits that hold against a zip bomb."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from triage.lib.errors import InputError
from triage.lib.unpacking import check_zip_entry

if TYPE_CHECKING:
    from openpyxl.workbook import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

MAX_UNPACKED_BYTES = 20_000_000
MAX_SHEETS = 30
MAX_COLUMNS = 100
# Formatting creates empty rows, so this is far more than a roster has.
MAX_ROWS = 20_000
MAX_CHARACTERS = 5_000_000

# Stands for a formula that has no stored result. No cell can hold this character.
UNCALCULATED = "\0"

# The non-empty rows, each with its number.
Sheet = list[tuple[int, list[str]]]


def read_sheets(content: bytes) -> Iterator[Sheet]:
    """Yield the visible sheets, beginning with the one that was open when the file was saved."""
    try:
        _check_size(content)
        # openpyxl warns about styles and extensions, which we do not read.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _open(content, results=True) as results, _open(content, results=False) as formulas:
            yield from map(_read_sheet, _visible(results), _visible(formulas))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError("The file is not a readable workbook; save it as CSV or .xlsx.") from error


def _check_size(content: bytes) -> None:
    # zipfile inflates no more than the size that a part declares.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in archive.infolist():
            check_zip_entry(part)
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(f"{MAX_UNPACKED_BYTES // 10**6} MB unpacked")


def _open(content: bytes, *, results: bool) -> closing[Workbook]:
    import openpyxl  # Imported late, since it loads NumPy, which no other request needs.

    file = io.BytesIO(content)
    return closing(
        openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)
    )


def _visible(book: Workbook) -> list[Worksheet]:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if len(sheets) > MAX_SHEETS:
        raise _too_large(f"{MAX_SHEETS} sheets")
    return sorted(sheets, key=lambda sheet: sheet is not book.active)


def _read_sheet(results: Worksheet, formulas: Worksheet) -> Sheet:
    rows: Sheet = []
    room = MAX_CHARACTERS  # Any number of cells can share one stored text.
    # Pass explicit bounds, since the size that a sheet declares is often wrong.
    grids = zip(
        results.iter_rows(max_row=MAX_ROWS + 1, max_col=MAX_COLUMNS),
        formulas.iter_rows(max_row=MAX_ROWS + 1, max_col=MAX_COLUMNS, values_only=True),
        strict=True,
    )
    for number, (cells, typed) in enumerate(grids, start=1):
        if typed.count(None) == len(typed):
            continue
        if number > MAX_ROWS:
            raise _too_large(f"{MAX_ROWS:,} rows a sheet")
        texts = [
            _as_text(cell.value, cell.data_type, source)
            for cell, source in zip(cells, typed, strict=True)
        ]
        if (room := room - sum(map(len, texts))) < 0:
            raise _too_large(f"{MAX_CHARACTERS:,} characters a sheet")
        rows.append((number, texts))
    return rows


def _as_text(value: object, data_type: str, source: object) -> str:
    if value is not None:
        return str(value)
    # A formula whose result is the empty text has a type; one that a script wrote has none.
    return UNCALCULATED if source is not None and data_type == "n" else ""


def _too_large(limit: str) -> InputError:
    return InputError(f"The workbook is over the limit of {limit}; save the roster as CSV.")
