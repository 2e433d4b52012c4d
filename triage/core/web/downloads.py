"""Responses that the browser saves as a file, such as CSV exports."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from flask import Response

from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.lib.spreadsheet import write_csv


def csv_download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    return dated_csv_file(name, csv_text(header, rows))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return write_csv([header, *(list(map(_cell, row)) for row in rows)])


def dated_csv_file(name: str, text: str) -> Response:
    return csv_file(f"{name}-{clock.today()}.csv", text)


def csv_file(file_name: str, text: str) -> Response:
    # Without the byte order mark, Excel decodes the file with the system's code page.
    return attachment(file_name, text.encode("utf-8-sig"), "text/csv")


def attachment(
    file_name: str, content: bytes | Iterable[bytes], mimetype: str = "application/octet-stream"
) -> Response:
    response = Response(content, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=file_name)
    return response


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone(current_settings(AppSettings).timezone):%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else value
