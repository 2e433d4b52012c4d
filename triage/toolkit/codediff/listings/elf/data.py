"""Describes the data at an address of an ELF file, in text that is stable when it moves."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain, pairwise, takewhile

from triage.toolkit.codediff.listings.elf.parser import Elf, Symbol
from triage.toolkit.codediff.listings.elf.pointers import ENTRY_BYTES, LARGE_BYTES, Pointers, Target
from triage.toolkit.codediff.listings.elf.variables import NamedObjects, ThreadLocals
from triage.toolkit.codediff.listings.elf.viewpoints import Outside, Viewpoint
from triage.toolkit.codediff.listings.model import (
    abridge,
    is_anonymous,
    quote_bytes,
    stem,
    with_offset,
)
from triage.toolkit.codediff.listings.rust import format_string, panic_location

# Markers around the bytes after a string's first NUL: more of it, or an unused string.
REST_START, REST_END = "\2", "\3"

_TEXT = re.compile(rb"[^\x00-\x06\x0e-\x1a\x7f\xfe\xff]*")
_WORDS = re.compile(rb"[ -~\t\r\n\x1b]{2}")
_UTF16 = re.compile(rb"(?:[ -~]\0){2}[ -~]")
_STRING_BLOCK_BYTES = 4096
_LONGEST_PATH = 4096
# The longest chain of pointers that is followed.
_MAX_DEPTH = 4
# Excludes the linker's own sections, which change whenever anything moves.
_OWN_DATA = re.compile(r"\.(?!eh_frame|gcc_except|got|dyn|rela?\b|gnu|hash|note|interp)|\w")


class ElfData:
    def __init__(
        self, elf: Elf, referenced: Callable[[], Iterable[int]], owners: dict[str, "ElfData"]
    ) -> None:
        """`referenced` returns the addresses used by code, which delimit unnamed data.

        `owners` maps an archive's global constants to their members. This member's are added.
        """
        self.elf, self._referenced, self._owners = elf, referenced, owners
        self.pointers = Pointers(elf, self._is_pointed_at)
        objects = [s for s in elf.symbols if s.is_object and s.size and s.address is not None]
        self.objects = NamedObjects(objects)
        # The addresses of constants whose content appears in some function's lines.
        self.shown: set[int] = set()
        self._addresses = {s.name: s.address for s in elf.symbols if s.address is not None}
        self._addresses |= {section.name: section.address for section in elf.sections}
        self._contents: dict[tuple[int, int, bool], str] = {}
        # Rust's strings have no NUL at their end.
        self._has_bare_strings = elf.is_made_by(b"rustc")
        for symbol in objects if elf.is_relocatable else ():
            if symbol.is_global and self.is_constant(symbol.address or 0):
                owners.setdefault(symbol.name, self)

    @cached_property
    def thread_locals(self) -> ThreadLocals:
        return ThreadLocals(self.elf)

    @cached_property
    def _outside(self) -> Viewpoint:
        return Outside(self.elf)

    def address_of(self, name: str) -> int | None:
        return self._addresses.get(name)

    def describe_in_other_member(self, name: str, offset: int, width: int | None) -> str | None:
        if name in self._addresses or not (owner := self._owners.get(name)):
            return None
        return owner.describe(owner._addresses[name] + offset, width, owner._outside)

    def is_likely_address(self, number: int) -> bool:
        if found := self.objects.at(number):
            symbol, offset = found
            return offset == 0 or (symbol.size < LARGE_BYTES and offset % ENTRY_BYTES == 0)
        # The end of a section may be rounded up.
        section = self.elf.section_at(number) or self.elf.section_at(number - self.elf.word)
        return bool(section and _OWN_DATA.match(section.name))

    def string_length(self, address: int) -> int:
        """Return the length of the unnamed string that starts at `address`, or 0."""
        if self.objects.at(address) or not self.is_constant(address):
            return 0
        return len(self._string_at(address)[0]) if _WORDS.match(self.elf.read(address, 2)) else 0

    def pointed_string(self, address: int) -> str | None:
        if self.objects.at(address) or not self.is_constant(address):
            return None
        text = self._unnamed_text(address, self._outside, _MAX_DEPTH)
        return text if text.startswith(("'", '"')) else None

    def describe(self, address: int, width: int | None, viewpoint: Viewpoint) -> str:
        """Describe the data. `width` is the bytes loaded, or None if the address is taken."""
        section = self.elf.section_at(address)
        if section and section.name.startswith(".got"):
            if self.thread_locals.is_slot(address):
                return f"{self._thread_local(address)}@GOT"
            target = self.pointers.at(address, section)
            if isinstance(target, int) and (found := self.objects.at(target)):
                return f"{self._symbol_text(*found, None, viewpoint)}@GOT"
            return f"{self._target_text(target, viewpoint, 0) if target else ''}@GOT"
        if found := self.objects.at(address):
            return self._symbol_text(*found, width, viewpoint)
        if not section or not section.is_constant or not _OWN_DATA.match(section.name):
            return self.objects.ending_at(address) or viewpoint.anonymous(address)
        if width:
            return self._content(address, width, viewpoint, 0)
        if table := self._jump_table(address, viewpoint):
            return table
        if self._string_table(address, self._end_of(address)):
            return self._object_text(address, None, viewpoint, 0)
        return self._unnamed_text(address, viewpoint, 0) + self._rest_of_string(address)

    def _thread_local(self, slot: int) -> str:
        if isinstance(offset := self.thread_locals.from_slot(slot), str):
            return stem(offset)
        return self.thread_locals.name(offset) or "thread-local"

    def is_constant(self, address: int) -> bool:
        section = self.elf.section_at(address)
        return bool(section and section.is_constant and not section.is_code)

    def _symbol_text(
        self, symbol: Symbol, offset: int, width: int | None, viewpoint: Viewpoint, depth: int = 0
    ) -> str:
        name, start = with_offset(stem(symbol.name), offset), symbol.address or 0
        if depth > _MAX_DEPTH or not self.is_constant(start):
            return name
        self.shown.add(start)
        if width:
            return f"{name} = {self._content(start + offset, width, viewpoint, depth)}"
        return f"{name} = {self._object_text(start, symbol.size, viewpoint, depth)}"

    def _object_text(self, start: int, size: int | None, viewpoint: Viewpoint, depth: int) -> str:
        """Describe a whole object. Without `size`, it extends to the next known boundary."""
        key = start, depth, viewpoint.is_unnamed
        if not (content := self._contents.get(key)):
            length = size or self._end_of(start) - start
            strings = self._string_table(start, start + length) if depth < _MAX_DEPTH else []
            content = abridge(" ".join(self._target_text(s, viewpoint, depth) for s in strings))
            content = content or self._content(start, length, viewpoint, depth, pad=not size)
            if "\0" not in content:  # Labels depend on the referring function.
                self._contents[key] = content
        return content

    def _jump_table(self, address: int, viewpoint: Viewpoint) -> str | None:
        relative = partial(self.pointers.relative_entry, address)

        def absolute(place: int) -> int:
            return self.elf.number(place, self.elf.word)

        def is_code(target: int) -> bool:
            section = self.elf.section_at(target)
            return viewpoint.owns(target) or bool(section and section.is_code)

        if self.elf.is_relocatable and address not in self.pointers.distances:
            return None
        is_absolute = self.elf.is_fixed and is_code(absolute(address))
        target, step = (absolute, self.elf.word) if is_absolute else (relative, ENTRY_BYTES)
        if not is_code(target(address)):
            return None
        targets = list(takewhile(is_code, map(target, range(address, self._end_of(address), step))))
        if len(targets) > 1 and any(map(viewpoint.owns, targets)):
            return " ".join(["table", *(viewpoint.code_name(each) or "?" for each in targets)])
        # Another function's table here means that the address is the end of the preceding data.
        is_foreign = len(targets) > 3 and not is_absolute and max(targets) < address
        return "end of data" if is_foreign and not self.elf.is_relocatable else None

    def _unnamed_text(self, address: int, viewpoint: Viewpoint, depth: int) -> str:
        section = self.elf.section_at(address)
        if not section or not section.is_constant:
            return "data"
        if pointer := self.pointers.at(address, section):
            if location := self._location(address, pointer):
                return location
        elif (text := self._string(address)) is not None:
            return quote_bytes(text)
        elif self._has_bare_strings and (text := format_string(self._string_at(address)[0])):
            return f"format {quote_bytes(text)}"
        return self._object_text(address, None, viewpoint, depth)

    def _location(self, address: int, file: Target) -> str | None:
        """Describe a Rust panic location: a file name's pointer and length, line and column."""
        length = self.elf.number(address + self.elf.word, self.elf.word)
        if isinstance(file, str) or not 0 < length < _LONGEST_PATH:
            return None
        if self._end_of(address) - address > 2 * self.elf.word + 8 + ENTRY_BYTES * 2:
            return None
        is_pointer = address + 2 * self.elf.word in self.pointers.listed
        return None if is_pointer else panic_location(self.elf.read(file, length))

    def _string(self, address: int) -> bytes | None:
        section = self.elf.section_at(address)
        if self._has_bare_strings or not section:
            return None
        text, is_ended = self._string_at(address)
        is_sure = len(text) > 1 or section.has_strings or self._is_short(address)
        return text if is_ended and is_sure else None

    def _rest_of_string(self, address: int) -> str:
        """Describe the bytes after a string's first NUL, which may be part of it (UTF-16)."""
        section = self.elf.section_at(address)
        if not section or section.has_strings or self.pointers.at(address, section):
            return ""
        if (text := self._string(address)) is None:
            return ""
        start = address + len(text) + 1
        rest = self.elf.read(start, max(self._end_of(start - 1) - start, 0)).rstrip(b"\0")
        if len(text) == 1 and _UTF16.match(rest):
            return f" {quote_bytes(rest)}"
        return f"{REST_START} and {len(rest)} bytes {quote_bytes(rest)}{REST_END}" if rest else ""

    def _is_short(self, address: int) -> bool:
        """Return whether this is a string of at most one letter, not wide text or numbers."""
        content = self.elf.read(address, 4)
        return address % 4 != 0 or (content[1:2] == b"\0" and content[2:3] != b"\0")

    def _string_at(self, address: int) -> tuple[bytes, bool]:
        size = _STRING_BLOCK_BYTES
        while b"\0" not in (content := self.elf.read(address, size)) and len(content) == size:
            size *= 4
        text, ending, _ = content.partition(b"\0")
        return text, bool(ending and _TEXT.fullmatch(text))

    @cached_property
    def _boundaries(self) -> list[int]:
        targets = self.pointers.targets(are_bare=self._has_bare_strings)
        ends = (section.address + section.size for section in self.elf.sections)
        known = {*self._referenced(), *self._symbol_addresses, *ends}
        tables = (self._table_from(*pair) for pair in pairwise(sorted(known)))
        return sorted({*known, *targets, *chain.from_iterable(tables)})

    def _string_table(self, start: int, end: int) -> list[int]:
        """Return a string table's targets, provided that only padding follows its entries."""
        strings = self._table_from(start, end)
        stop = start + ENTRY_BYTES * len(strings)
        return [] if not strings or any(self.elf.read(stop, end - stop)) else strings

    def _table_from(self, start: int, end: int) -> list[int]:
        if not self.is_constant(start):
            return []
        return self.pointers.string_table(start, end, are_bare=self._has_bare_strings)

    def _end_of(self, address: int) -> int:
        return self._boundaries[bisect_right(self._boundaries, address)]

    def _content(
        self, address: int, size: int, viewpoint: Viewpoint, depth: int, *, pad: bool = False
    ) -> str:
        """Format bytes and pointers. With `pad`, trailing zeros are dropped as padding."""
        content, parts, done = self.elf.read(address, size), [], 0
        for place, target in self.pointers.within(address, len(content)):
            parts.append(content[done : place - address].hex())
            parts.append(self._target_text(target, viewpoint, depth))
            # An unlinked object has zeros there, and its entries may be narrower than a word.
            done = place - address + self.elf.word
        rest = content[done:].rstrip(b"\0") if pad else content[done:]
        text = rest.removesuffix(b"\0")
        is_text = not parts and len(text) > 1 and text.isascii() and _TEXT.fullmatch(text)
        parts.append(quote_bytes(rest) if is_text else rest.hex())
        described = " ".join(filter(None, parts)) or '""'
        return described if "\0" in described else abridge(described)

    def _is_pointed_at(self, target: Target) -> bool:
        if isinstance(target, str) or target in self._symbol_addresses:
            return True
        if found := self.objects.at(target):
            return found[1] % ENTRY_BYTES == 0
        section = self.elf.section_at(target)
        if section and section.name == ".rodata":
            return self._string_at(target)[1]
        return bool(section and section.name.startswith((".plt", ".data", ".bss")))

    @cached_property
    def _symbol_addresses(self) -> set[int]:
        symbols = (symbol for symbol in self.elf.symbols if not symbol.is_thread_local)
        return {*(s.address for s in symbols if s.address is not None), *self.elf.frames()}

    def _target_text(self, target: Target, viewpoint: Viewpoint, depth: int) -> str:
        if isinstance(target, str):
            return "data" if is_anonymous(target) else stem(target)
        if name := viewpoint.code_name(target):
            return name
        if found := self.objects.at(target):
            symbol, offset = found
            # Following these pointers would soon pull in all of the program's tables.
            if self.pointers.within(target - offset, symbol.size):
                return with_offset(stem(symbol.name), offset)
            return self._symbol_text(symbol, offset, None, viewpoint, depth + 1)
        return self._unnamed_text(target, viewpoint, depth + 1) if depth < _MAX_DEPTH else "data"
