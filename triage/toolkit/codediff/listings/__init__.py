"""Detects the format of a file of generated code, and reads it as a list of functions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import TextIO

from triage.lib.decoding import unicode_encoding
from triage.lib.errors import InputError
from triage.toolkit.codediff.limits import MAX_LISTING_BYTES
from triage.toolkit.codediff.listings.assembly.reader import read_assembly
from triage.toolkit.codediff.listings.binary import check_binary, open_binary
from triage.toolkit.codediff.listings.dotnet.reader import (
    NO_NAMES,
    OPENING,
    may_hide_names,
    read_dotnet,
)
from triage.toolkit.codediff.listings.elf.parser import ARCHIVE_MAGIC, MAGIC
from triage.toolkit.codediff.listings.machine_code.objdump import NO_DATA, read_objdump
from triage.toolkit.codediff.listings.machine_code.objdump_index import open_unpadded
from triage.toolkit.codediff.listings.model import Listing

_OPENING_BYTES = 1 << 16
_OBJDUMP = re.compile(
    r"^(?:\S.*:\s+file format \S+|Disassembly of section \S+:|[0-9a-f]{8,16} <.+>:)[ \t]*\r?$",
    re.MULTILINE,
)
_ASSEMBLY = re.compile(
    r"^[ \t]*\.(?:(?:text|data|intel_syntax)\b(?![ \t]*[{:,.])|(?:file|section|globa?l)[ \t]+\S)",
    re.MULTILINE,
)


class Format(Enum):
    BINARY = auto()
    OBJDUMP = auto()
    ASSEMBLY = auto()
    DOTNET = auto()


def format_of(path: Path) -> Format:
    if path.stat().st_size > MAX_LISTING_BYTES:
        raise InputError(f"It is larger than the limit of {MAX_LISTING_BYTES // 10**9} GB.")
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    if opening.startswith((MAGIC, ARCHIVE_MAGIC)):
        return Format.BINARY
    text = opening.decode(unicode_encoding(opening), "replace")
    if not text.strip():
        raise InputError("It is empty.")
    if "\0" not in text:
        if re.search(f"^{OPENING}", text, re.MULTILINE):
            return Format.DOTNET
        if _OBJDUMP.search(text):
            return Format.OBJDUMP
        if _ASSEMBLY.search(text):
            return Format.ASSEMBLY
    raise InputError(
        "It is in no known format: an ELF file or archive, or in Unicode the output of objdump -d, "
        "a compiler's assembly or a listing of .NET's JIT."
    )


def check_listing(path: Path) -> set[str]:
    """Validate a file; of a large listing, only the start.

    Return notes on what may differ even if two such files are the same byte for byte.
    """
    if (kind := format_of(path)) is Format.BINARY:
        check_binary(path)
    elif path.stat().st_size <= _OPENING_BYTES:
        with open_listing(path) as listing:
            return listing.notes
    elif kind is Format.DOTNET:
        with path.open(encoding="latin-1") as lines:
            return {NO_NAMES} if may_hide_names(lines) else set()
    return {NO_DATA} if kind is Format.OBJDUMP else set()


@contextmanager
def open_listing(path: Path) -> Iterator[Listing]:
    """Open a file of any format. Its functions can be read until the `with` block ends."""
    kind = format_of(path)
    if kind is Format.BINARY:
        with open_binary(path) as listing:
            yield listing
    elif kind is Format.OBJDUMP:
        with _in_utf8(path) as text, open_unpadded(text) as file:
            yield read_objdump(file)
    else:
        with _open_text(path) as lines:
            yield read_dotnet(lines) if kind is Format.DOTNET else read_assembly(lines)


def _open_text(path: Path) -> TextIO:
    """Open as Unicode, escaping bad bytes. Guessed encodings could cause false diffs."""
    with path.open("rb") as file:
        return path.open(encoding=unicode_encoding(file.read(4)), errors="backslashreplace")


@contextmanager
def _in_utf8(path: Path) -> Iterator[Path]:
    """Yield the path, or a UTF-8 copy if the file is UTF-16, which PowerShell's `>` writes."""
    with _open_text(path) as text:
        if text.encoding.startswith("utf-8"):
            yield path
            return
        with TemporaryDirectory() as folder:
            with (copy := Path(folder, path.name)).open("w", encoding="utf-8") as file:
                copyfileobj(text, file)
            yield copy
