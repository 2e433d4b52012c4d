"""Finds the pointers in an ELF file's data, and reads its tables of relative offsets."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, pairwise, takewhile

from triage.toolkit.codediff.listings.elf.parser import Elf, ElfSection

# Larger objects are not searched for pointers, and a number may point into one by chance.
LARGE_BYTES = 1 << 16
ENTRY_BYTES = 4

_STRING_START = re.compile(rb"\0[ -~\t\n]")
_FIRST_LETTER = re.compile(rb"[ -~\t\r\n\x1b\xc2-\xf4\0]")
_LETTERS = re.compile(rb"[ -~]{4}")

# An address, or an external symbol.
Target = int | str


class Pointers:
    def __init__(self, elf: Elf, is_pointed_at: Callable[[Target], bool]) -> None:
        self._elf, self._is_pointed_at = elf, is_pointed_at
        self.listed = elf.pointers()
        self._places = sorted(self.listed)
        self._within: dict[tuple[int, int], list[tuple[int, Target]]] = {}

    @cached_property
    def distances(self) -> set[int]:
        return self._elf.distances()

    def targets(self, *, are_bare: bool) -> Iterator[int]:
        """Yield pointer targets. `are_bare` means that strings have a length instead of a NUL."""
        for place, target in self.listed.items():
            if isinstance(target, int) and place not in self.distances:
                yield target
        constants = next((s for s in self._elf.sections if s.name == ".rodata"), None)
        if not constants:
            return
        inside = range(constants.address, constants.address + constants.size)
        for section in self._elf.sections:
            if not (section.name.startswith((".rodata", ".data")) and self._no_relocs(section)):
                continue
            for word, following in pairwise(chain(self._elf.words(section), [0])):
                if word in inside and self._starts_string(word, following if are_bare else None):
                    yield word

    def _starts_string(self, address: int, length: int | None) -> bool:
        if length is not None:
            return length < LARGE_BYTES
        # A string follows another, or a table of pointers.
        return bool(_STRING_START.match(self._elf.read(address - 1, 2)))

    def at(self, place: int, section: ElfSection) -> Target | None:
        if place in self.listed or not self._no_relocs(section):
            return self.listed.get(place)
        number = self._elf.number(place, self._elf.word)
        if not self._elf.section_at(number):
            return None
        # A string's last three letters can look like an address.
        return None if _LETTERS.fullmatch(self._elf.read(place - 1, 4)) else number

    def within(self, address: int, size: int) -> list[tuple[int, Target]]:
        if (address, size) not in self._within:
            self._within[address, size] = self._search(address, size)
        return self._within[address, size]

    def _search(self, address: int, size: int) -> list[tuple[int, Target]]:
        first, last = (bisect_left(self._places, each) for each in (address, address + size))
        found = {place: self.listed[place] for place in self._places[first:last]}
        section, word = self._elf.section_at(address), self._elf.word
        if section and self._no_relocs(section) and size < LARGE_BYTES:
            places = range(address + -address % word, address + size - word + 1, word)
            guessed = {at: target for at in places if (target := self.at(at, section))}
            # In a table of numbers, some look like addresses by chance but point at nothing known.
            if section.name != ".rodata" or all(map(self._is_pointed_at, guessed.values())):
                found |= guessed
        return sorted(found.items())

    def relative_entry(self, table: int, place: int) -> int:
        if isinstance(pointer := self.listed.get(place), int):
            return pointer - (place - table)
        return table + self._elf.number(place, ENTRY_BYTES, signed=True)

    def string_table(self, table: int, end: int, *, are_bare: bool) -> list[int]:
        """Return the addresses of the strings in one of LLVM's relative lookup tables.

        `are_bare` means that the strings have no NUL between them.
        """
        elf, section = self._elf, self._elf.section_at(table)
        if not section or elf.is_fixed or table % ENTRY_BYTES:
            return []

        def is_string(target: int) -> bool:
            home = elf.section_at(target)
            is_near = home is section or (elf.is_relocatable and home and not home.is_code)
            return bool(is_near and _FIRST_LETTER.match(elf.read(target, 1)))

        targets = list(takewhile(is_string, self._entries(table, end)))
        places = range(table, table + ENTRY_BYTES * len(targets), ENTRY_BYTES)
        if not self.distances.isdisjoint(places):
            return targets
        # Numbers may point at letters by chance, but seldom at the start of a string.
        words = [target for target in targets if elf.read(target, 1) != b"\0"]
        starts = words if are_bare else [each for each in words if elf.read(each - 1, 1) == b"\0"]
        return targets if len(starts) >= 2 + are_bare and 2 * len(starts) >= len(targets) else []

    def _entries(self, table: int, end: int) -> Iterator[int]:
        for place in range(table, end - ENTRY_BYTES + 1, ENTRY_BYTES):
            target = self.relative_entry(table, place)
            is_pointer = place in self.listed and place not in self.distances
            if is_pointer or table <= target < place + ENTRY_BYTES:
                return
            yield target

    def _no_relocs(self, section: ElfSection) -> bool:
        """Return whether pointers lack relocations: the file is non-PIE, or uses RELR."""
        is_relocated = section.name.startswith((".data", ".got"))
        return self._elf.is_fixed or (is_relocated and self._is_packed)

    @cached_property
    def _is_packed(self) -> bool:
        return any(section.name == ".relr.dyn" for section in self._elf.sections)
