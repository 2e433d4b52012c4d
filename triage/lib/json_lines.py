"""Reads JSON Lines files, allowing for other encodings and for plain JSON lists."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from triage.lib.decoding import Warn, decode
from triage.lib.errors import InputError
from triage.lib.text import shorten

T = TypeVar("T")

# Concatenated files may have a byte order mark at the start of each part.
_CONTENT = re.compile(r"[^\s\ufeff\x1a]")


class ContentError(Exception):
    """An invalid record. The reader adds the file name and line number to the message."""


def read_lines(
    path: Path,
    convert: Callable[[Any], T],
    *,
    noun: str,
    list_key: str,
    megabytes: int,
    encoding: str | None,
    warn: Warn,
) -> list[T]:
    """Return the converted records. They may also be in a list, bare or under `list_key`."""
    records, text = [], read_text(path, megabytes, encoding, warn)
    for place, record in split_records(path, text, noun, list_key):
        try:
            records.append(convert(record))
        except ContentError as error:
            raise InputError(f"{path}, {place}: {error}.") from None
    return records


def describe_value(value: object) -> str:
    """Format a JSON value briefly, for an error message."""
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "an object"
    return shorten(json.dumps(value, ensure_ascii=False))


def read_text(path: Path, megabytes: int, encoding: str | None, warn: Warn) -> str:
    """Return the file's text with normalized newlines. Errors and warnings name the file."""
    limit = megabytes * 10**6
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {megabytes} MB.")
    try:
        text = decode(content, encoding, lambda warning: warn(f"{path}: {warning}"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_records(path: Path, text: str, noun: str, list_key: str) -> Iterator[tuple[str, Any]]:
    """Yield the location and the unvalidated value of each record."""
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while found := _CONTENT.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: {_describe_json_error(error, noun)}.") from None
        items = value.get(list_key) if isinstance(value, dict) else value
        if isinstance(items, list):
            for number, item in enumerate(items, start=1):
                yield f"item {number} of the list on line {line}", item
        else:
            yield f"line {line}", value


def _describe_json_error(error: Exception, noun: str) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        return f"this is not JSON with one {noun} a line ({cause})"
    is_deep = isinstance(error, RecursionError)
    return "it is nested too deeply" if is_deep else "a number is too long"
