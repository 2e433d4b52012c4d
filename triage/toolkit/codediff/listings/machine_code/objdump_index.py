"""Indexes the output of GNU and LLVM objdump: files, sections, symbols and instructions."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from triage.lib.errors import InputError

_BLOCK_BYTES = 1 << 18
_LONGEST_LINE_BYTES = 1 << 24
_FILE = re.compile(rb"(.*):\s+file format (\S+)")
_SECTION = re.compile(rb"Disassembly of section (.*):\r?")
_SYMBOL = re.compile(rb"([0-9a-f]{8,16}) <(.*)>:\r?")
# Each heading follows an empty line, or the start of the listing.
_HEADING, _CRLF_HEADING = re.compile(rb"\n\n(\S.*)"), re.compile(rb"\n\r?\n(\S.*)")
_PADDED_SYMBOL = re.compile(rb"^[0-9a-f]{8,16} <.*>:[ \t]+\r?$", re.MULTILINE)
_FIRST_INSTRUCTION = re.compile(r"\n *[0-9a-f]+:(?:( [0-9a-f ]*\t)|\t([0-9a-f ]+ \t)?)")

RELOCATION = re.compile(r"\n?\t+([0-9a-f]+): +([A-Z]\w+)\s+(.+?)([-+]0x[0-9a-f]+)?$", re.MULTILINE)


class Layout:
    def __init__(self, sample: str) -> None:
        if not (first := _FIRST_INSTRUCTION.search(sample)):
            raise InputError("It has no instructions with their addresses, as objdump -d prints.")
        gap = " " if first[1] else r"\t"
        encoding, tab = (r"[0-9a-f ]*+", r"\t") if first[1] or first[2] else ("", "")
        self.texts = re.compile(rf"\n[ 0-9a-f]++:{gap}{encoding}{tab}(.++)")
        self.instructions = re.compile(rf"\n *+([0-9a-f]++):{gap}{encoding}{tab}(.+)")
        # GNU continues a long encoding on a line with no text.
        self.line = re.compile(rf" *([0-9a-f]+):{gap}({encoding})(?:{tab}(.*))?")


class SymbolSpan(NamedTuple):
    """The byte range of the lines under one symbol."""

    name: str
    address: int
    start: int
    stop: int


@dataclass
class PrintedSection:
    name: str
    spans: list[SymbolSpan] = field(default_factory=list)


@dataclass
class PrintedFile:
    name: str = ""
    format: str = ""
    sections: list[PrintedSection] = field(default_factory=list)


class Printout:
    """An index of objdump's output. It stores offsets, and reads lines on demand."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor = file.fileno()
        self._size = os.fstat(self._descriptor).st_size
        self.files = self._files()

    def text(self, start: int, stop: int) -> str:
        text = self.raw(start, stop).decode(errors="replace")
        return text.replace("\r", "") if "\r" in text else text

    def raw(self, start: int, stop: int) -> bytes:
        return os.pread(self._descriptor, stop - start, start)

    def has_more_than_headings(self) -> bool:
        lines = self.raw(0, _BLOCK_BYTES).splitlines()
        texts = (line for line in lines if line.strip() and not line.startswith(b"In archive"))
        return not all(map(_FILE.match, texts))

    def _files(self) -> list[PrintedFile]:
        files: list[PrintedFile] = []
        spans: list[SymbolSpan] = []
        opened: tuple[str, int, int] | None = None
        for line, start, stop in self._headings():
            symbol = _SYMBOL.fullmatch(line)
            section = None if symbol else _SECTION.fullmatch(line)
            file = None if symbol or section else _FILE.match(line)
            if not (symbol or section or file):
                continue
            if opened:
                spans.append(SymbolSpan(*opened, start))
            opened = (_decode(symbol[2]), int(symbol[1], 16), stop) if symbol else None
            if file or not files:
                name, kind = map(_decode, file.groups() if file else (b"", b""))
                files.append(PrintedFile(name, kind))
            if section or (symbol and not files[-1].sections):
                files[-1].sections.append(PrintedSection(_decode(section[1]) if section else ""))
                spans = files[-1].sections[-1].spans
        if opened:
            spans.append(SymbolSpan(*opened, self._size))
        return files

    def _headings(self) -> Iterator[tuple[bytes, int, int]]:
        """Yield each heading with its start and stop offsets."""
        position, carried = 0, b"\n\n"
        while block := self.raw(position, position + _BLOCK_BYTES):
            if not position:
                block = block.replace(b"\xef\xbb\xbf", b"\n\n\n", block.startswith(b"\xef"))
            text, offset = carried + block, position - len(carried)
            position += len(block)
            whole = len(text) if position >= self._size else text.rfind(b"\n")
            pattern = _CRLF_HEADING if b"\r" in text else _HEADING
            for heading in pattern.finditer(text, 0, whole):
                yield heading[1], offset + heading.start(1), offset + heading.end()
            carried = text[max(whole - 2, 0) :]
            if len(carried) > _LONGEST_LINE_BYTES:
                raise InputError(f"A line is longer than {_LONGEST_LINE_BYTES:,} bytes.")


@contextmanager
def open_unpadded(path: Path) -> Iterator[IO[bytes]]:
    """Open the file, or a trimmed copy if its lines end in blanks, as from a terminal."""
    with path.open("rb") as file:
        is_padded = _PADDED_SYMBOL.search(file.read(_BLOCK_BYTES))
        file.seek(0)
        if not is_padded:
            yield file
            return
        with TemporaryFile() as copy:
            for line in iter(partial(file.readline, _BLOCK_BYTES), b""):
                copy.write(line.rstrip() + b"\n" if line.endswith(b"\n") else line)
            copy.flush()
            yield copy


def _decode(name: bytes) -> str:
    return name.decode(errors="replace")
