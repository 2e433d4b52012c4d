"""Reads a file with one named series of values a line, or a table of many commits."""

import re
from dataclasses import dataclass
from pathlib import Path

from triage.lib.decoding import Warn, log_warning
from triage.lib.errors import InputError
from triage.lib.json_lines import ContentError, describe_value, read_lines
from triage.toolkit.reports.detection.changes import LARGEST_VALUE
from triage.toolkit.reports.readers import read_history

MAX_FILE_MEGABYTES = 50
MAX_POINTS = 1_000_000
MAX_SERIES = 100_000
MAX_NAME_LENGTH = 1000

# A converter from CSV leaves numbers in quotes. One with a comma could be read in two ways.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
# The first character of JSON, after any byte order mark and the zeros of UTF-16.
_JSON = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+[\[{]")


@dataclass(frozen=True)
class NamedSeries:
    name: str
    values: list[float]
    # The commit of each value, if the file names them.
    commits: tuple[str, ...] = ()


def read_series(
    path: Path, encoding: str | None = None, warn: Warn = log_warning
) -> list[NamedSeries]:
    found = _in_table(path, encoding, warn) or read_lines(
        path,
        _series,
        noun="series",
        list_key="series",
        megabytes=MAX_FILE_MEGABYTES,
        encoding=encoding,
        warn=warn,
    )
    if len(found) > MAX_SERIES:
        raise InputError(f"{path} has {len(found):,} series; the limit is {MAX_SERIES:,}.")
    if (points := sum(len(series.values) for series in found)) > MAX_POINTS:
        raise InputError(f"{path} has {points:,} values; the limit is {MAX_POINTS:,}.")
    return found


def _in_table(path: Path, encoding: str | None, warn: Warn) -> list[NamedSeries]:
    """Return a table's series, or nothing for another file, which is then parsed as JSON."""
    try:
        # A pipe cannot be read a second time.
        if not path.is_file():
            return []
        with path.open("rb") as file:
            start = file.read(100)
            if _JSON.match(start):
                return []
            content = start + file.read(MAX_FILE_MEGABYTES * 10**6)
    except OSError:
        return []
    try:
        history = read_history(content, encoding, warn)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if history == {}:
        raise InputError(f"{path}: The table has no values.")
    return [NamedSeries(name, list(p.values()), tuple(p)) for name, p in (history or {}).items()]


def _series(record: object) -> NamedSeries:
    if not isinstance(record, dict):
        raise ContentError(
            'a series should be a JSON object, such as {"name": "startup", "values": [1.5, 1.6]}'
        )
    for field in ("name", "values"):
        if record.get(field) is None:
            raise ContentError(f"the series has no '{field}'")
    name, values = record["name"], record["values"]
    if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH:
        expected = f"text of up to {MAX_NAME_LENGTH:,} characters"
        raise ContentError(f"'name' should be {expected}, not {describe_value(name)}")
    if not isinstance(values, list):
        raise ContentError(f"'values' should be a list of numbers, not {describe_value(values)}")
    return NamedSeries(name, [_number(value, index) for index, value in enumerate(values)])


def _number(value: object, index: int) -> float:
    number = float(value) if isinstance(value, str) and _NUMBER.fullmatch(value.strip()) else value
    if isinstance(number, bool) or not isinstance(number, int | float):
        expected = "a number, such as 1234.5"
    elif not abs(number) <= LARGEST_VALUE:
        expected = f"a finite number within ±{LARGEST_VALUE:g}"
    else:
        return float(number)
    raise ContentError(
        f"the value at index {index} should be {expected}, not {describe_value(value)}"
    )
