"""Parses the sections, symbols and relocations of ELF files, and the members of archives.

The sections of an unlinked object all start at 0, so each is given a distinct address here.

We do not use pyelftools because it is much slower; see docs/codediff-listings.md.
"""

import struct
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator
from mmap import mmap
from typing import Any, NamedTuple

MAGIC, ARCHIVE_MAGIC = b"\x7fELF", b"!<arch>\n"
SECTION_SPACING = 1 << 40

_RELOCATABLE, _EXECUTABLE = 1, 2
_SYMTAB, _RELA, _NOBITS, _REL, _DYNSYM, _SYMTAB_SHNDX = 2, 4, 8, 9, 11, 18
_WRITE, _ALLOC, _EXECUTE, _STRINGS, _TLS = 0x1, 0x2, 0x4, 0x20, 0x400
_OBJECT, _FUNCTION, _FILE, _THREAD_LOCAL, _INDIRECT_FUNCTION = 1, 2, 4, 6, 10
_I386, _X86_64, _AARCH64 = 3, 62, 183
# Relocation types of thread-local GOT slots. The first in each row is the module ID's.
_THREAD_RELOCATIONS = {
    _I386: (35, 36, 14, 37, 41),
    _X86_64: (16, 17, 18, 36),
    _AARCH64: (1028, 1029, 1030, 1031),
}
_DISTANCE_RELOCATIONS = {_I386: (2, 9), _X86_64: (2,), _AARCH64: (261,)}
_RESERVED_INDEX, _EXTENDED_INDEX = 0xFF00, 0xFFFF
# Version 1, then the encodings that linkers use for the table's three kinds of number.
_FRAME_TABLE = b"\x01\x1b\x03\x3b"
_MEMBER_HEADER_BYTES = 60


class ElfSection(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int

    @property
    def is_thread_local(self) -> bool:
        return bool(self.flags & _TLS)

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _EXECUTE)

    @property
    def is_constant(self) -> bool:
        is_fixed = not self.flags & _WRITE or self.name.startswith(".data.rel.ro")
        return is_fixed and self.kind != _NOBITS

    @property
    def has_strings(self) -> bool:
        return bool(self.flags & _STRINGS) and ".str1." in self.name


class Symbol(NamedTuple):
    # None if it is defined elsewhere.
    address: int | None
    size: int
    name: str
    kind: int
    # The source file of a local symbol.
    source: str
    is_global: bool

    @property
    def is_function(self) -> bool:
        return self.kind in (_FUNCTION, _INDIRECT_FUNCTION)

    @property
    def is_object(self) -> bool:
        return self.kind == _OBJECT

    @property
    def is_thread_local(self) -> bool:
        return self.kind == _THREAD_LOCAL


class Elf:
    """One ELF file. A corrupt one raises `struct.error`, `IndexError` or `ValueError`."""

    def __init__(self, content: mmap, start: int = 0) -> None:
        self._content, self._start = content, start
        self.word = 8 if content[start + 4] == 2 else 4
        self._order = ">" if content[start + 5] == 2 else "<"
        kind, machine, *_, table, _, _, _, _, size, count, names = self._unpack("HHIWWWIHHHHHH", 16)
        self.is_x86 = machine in (_I386, _X86_64)
        self._thread_relocations = _THREAD_RELOCATIONS.get(machine, ())
        self.is_relocatable, self.is_fixed = kind == _RELOCATABLE, kind == _EXECUTABLE
        self._distance_relocations = _DISTANCE_RELOCATIONS.get(machine, ())
        self.sections = list(self._sections(table, size, count, names))
        loaded = (s for s in self.sections if s.flags & _ALLOC and not s.flags & _TLS and s.size)
        self._loaded = sorted(loaded, key=lambda section: section.address)
        self._starts = [section.address for section in self._loaded]
        self._tables = {
            index: list(self._symbols(index))
            for index, section in enumerate(self.sections)
            if section.kind in (_SYMTAB, _DYNSYM)
        }
        self.symbols = [symbol for table in self._tables.values() for symbol in table]

    def section_at(self, address: int) -> ElfSection | None:
        index = bisect_right(self._starts, address) - 1
        section = self._loaded[index] if index >= 0 else None
        return section if section and address < section.address + section.size else None

    def read(self, address: int, size: int) -> bytes:
        """Read up to `size` bytes, stopping at the end of the section."""
        if not (section := self.section_at(address)) or section.kind == _NOBITS:
            return b""
        skipped = address - section.address
        return self._bytes(section.offset + skipped, min(size, section.size - skipped))

    def number(self, address: int, size: int, *, signed: bool = False) -> int:
        content = self.read(address, size)
        return int.from_bytes(content, "big" if self._order == ">" else "little", signed=signed)

    def words(self, section: ElfSection) -> Iterator[int]:
        skipped = -section.address % self.word
        content = self.read(section.address + skipped, section.size)
        whole = content[: len(content) - len(content) % self.word]
        return (word for (word,) in struct.iter_unpack(self._layout("W"), whole))

    def is_made_by(self, compiler: bytes) -> bool:
        comments = (section for section in self.sections if section.name == ".comment")
        return any(compiler in self._bytes(each.offset, each.size) for each in comments)

    def pointers(self) -> dict[int, int | str]:
        """Map each relocated location in the data to its target address or external symbol."""
        return {
            place: target
            for place, kind, target in self._relocations(self._holds_pointers)
            if kind not in self._thread_relocations
        }

    def distances(self) -> set[int]:
        """Return the locations in an object's data that have 32-bit relative relocations."""
        found = self._relocations(self._holds_pointers, self._distance_relocations)
        return {place for place, _, _ in found} if self.is_relocatable else set()

    def thread_local_slots(self) -> dict[int, int | str]:
        """Map each thread-local GOT slot to the variable's offset, or its name if external."""
        found: dict[int, int | str] = {}
        is_dynamic = (lambda _: False) if self.is_relocatable else self._holds_pointers
        for place, kind, target in self._relocations(is_dynamic, self._thread_relocations):
            # The offset follows the module ID, and the linker may have filled it in.
            is_filled = kind == self._thread_relocations[0] and not target
            found[place] = self.number(place + self.word, self.word) if is_filled else target
        return found

    def _holds_pointers(self, relocations: ElfSection) -> bool:
        owner = self.sections[relocations.info] if self.is_relocatable else relocations
        return bool(owner.flags & _ALLOC) and not owner.is_code

    def _relocations(
        self, is_wanted: Callable[[ElfSection], bool], kinds: Container[int] | None = None
    ) -> Iterator[tuple[int, int, int | str]]:
        """Yield the location, type and target of each relocation."""
        shift = 32 if self.word == 8 else 8
        for section in self.sections:
            if section.kind not in (_REL, _RELA) or not is_wanted(section):
                continue
            start = self.sections[section.info].address if self.is_relocatable else 0
            fields = "WWw" if section.kind == _RELA else "WW"
            for offset, info, *given in self._rows(fields, section):
                place, (index, kind) = start + offset, divmod(info, 1 << shift)
                if kinds is not None and kind not in kinds:
                    continue
                addend = given[0] if given else self.number(place, self.word, signed=True)
                if not index:
                    yield place, kind, addend
                elif (symbol := self._tables[section.link][index]).address is None:
                    yield place, kind, f"{symbol.name}{addend:+#x}" if addend else symbol.name
                else:
                    yield place, kind, symbol.address + addend

    def frames(self) -> dict[int, int]:
        """Return function sizes by address, from the unwind tables, which strip keeps."""
        table = next((s.address for s in self.sections if s.name == ".eh_frame_hdr"), 0)
        if self.read(table, 4) != _FRAME_TABLE:
            return {}
        rows = struct.iter_unpack(
            f"{self._order}ii", self.read(table + 12, 8 * self.number(table + 8, 4))
        )
        return {table + start: self.number(table + frame + 12, 4) for start, frame in rows}

    def _sections(self, table: int, size: int, count: int, names: int) -> Iterator[ElfSection]:
        if not table:
            raise ValueError("It has no sections.")
        first = self._unpack("IIWWWWII", table)
        rows = [self._unpack("IIWWWWIIW", table + i * size) for i in range(count or first[5])]
        strings = rows[first[6] if names == _EXTENDED_INDEX else names][4]
        for index, (name, kind, flags, address, *others) in enumerate(rows):
            address = index * SECTION_SPACING if self.is_relocatable else address
            yield ElfSection(self._text(strings + name), kind, flags, address, *others)

    def _symbols(self, table: int) -> Iterator[Symbol]:
        section, source = self.sections[table], ""
        extensions = (s for s in self.sections if s.kind == _SYMTAB_SHNDX and s.link == table)
        extended = [row[0] for each in extensions for row in self._rows("I", each)]
        strings = self.sections[section.link].offset
        for number, row in enumerate(self._rows("IBBHWW" if self.word == 8 else "IWWBBH", section)):
            start, info, _, index, value, size = (
                row if self.word == 8 else row[:1] + row[3:] + row[1:3]
            )
            name, kind = self._text(strings + start), info & 0xF
            source = name if kind == _FILE else source
            if index == _EXTENDED_INDEX:
                index = extended[number]
            elif index >= _RESERVED_INDEX:
                index = 0
            address = value + (self.sections[index].address if self.is_relocatable else 0)
            is_global = bool(info >> 4)
            file = "" if is_global or self.is_relocatable else source
            yield Symbol(address if index else None, size, name, kind, file, is_global)

    def _layout(self, fields: str) -> str:
        word = "Q" if self.word == 8 else "I"
        return self._order + fields.replace("W", word).replace("w", word.lower())

    def _unpack(self, fields: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack_from(self._layout(fields), self._content, self._start + offset)

    def _rows(self, fields: str, section: ElfSection) -> Iterator[tuple[Any, ...]]:
        return struct.iter_unpack(self._layout(fields), self._bytes(section.offset, section.size))

    def _bytes(self, offset: int, size: int) -> bytes:
        return self._content[self._start + offset : self._start + offset + size]

    def _text(self, offset: int) -> str:
        start = self._start + offset
        return self._content[start : self._content.find(b"\0", start)].decode(errors="replace")


def elf_files(content: mmap) -> list[Elf]:
    """Return the ELF file itself, or an archive's ELF members in order."""
    if content[: len(MAGIC)] == MAGIC:
        return [Elf(content)]
    members, position = [], len(ARCHIVE_MAGIC)
    while header := content[position : position + _MEMBER_HEADER_BYTES]:
        start, size = position + _MEMBER_HEADER_BYTES, int(header[48:58])
        if not 0 <= size <= len(content) - start:
            raise ValueError("It is cut short.")
        # BSD puts a long name before the content.
        skipped = int(header[3:16]) if header.startswith(b"#1/") else 0
        if content[start + skipped : start + skipped + len(MAGIC)] == MAGIC:
            members.append(Elf(content, start + skipped))
        position = start + size + size % 2
    return members
