"""Reads tables of relative offsets: jump tables and string tables."""

import re
from collections.abc import Iterator
from itertools import takewhile

from triage.toolkit.codediff.listings.elf.parser import Elf
from triage.toolkit.codediff.listings.elf.pointers import Pointers

ENTRY_BYTES = 4

_STRING_START = re.compile(rb"[ -~\t\r\n\x1b\xc2-\xf4\0]")


def relative_entry(elf: Elf, pointers: Pointers, table: int, place: int) -> int:
    if isinstance(pointer := pointers.listed.get(place), int):
        return pointer - (place - table)
    return table + elf.number(place, ENTRY_BYTES, signed=True)


def string_table(
    elf: Elf, pointers: Pointers, table: int, end: int, *, are_bare: bool
) -> list[int]:
    """Return the addresses of the strings in one of LLVM's relative lookup tables.

    `are_bare` means that the strings have no NUL between them.
    """
    section = elf.section_at(table)
    if not section or elf.is_fixed or table % ENTRY_BYTES:
        return []

    def is_string(target: int) -> bool:
        home = elf.section_at(target)
        is_near = home is section or (elf.is_relocatable and home and not home.is_code)
        return bool(is_near and _STRING_START.match(elf.read(target, 1)))

    targets = list(takewhile(is_string, _entries(elf, pointers, table, end)))
    places = range(table, table + ENTRY_BYTES * len(targets), ENTRY_BYTES)
    if not pointers.distances.isdisjoint(places):
        return targets
    # Numbers may point at letters by chance, but seldom at the start of a string.
    words = [target for target in targets if elf.read(target, 1) != b"\0"]
    starts = words if are_bare else [each for each in words if elf.read(each - 1, 1) == b"\0"]
    return targets if len(starts) >= 2 + are_bare and 2 * len(starts) >= len(targets) else []


def _entries(elf: Elf, pointers: Pointers, table: int, end: int) -> Iterator[int]:
    for place in range(table, end - ENTRY_BYTES + 1, ENTRY_BYTES):
        target = relative_entry(elf, pointers, table, place)
        is_pointer = place in pointers.listed and place not in pointers.distances
        if is_pointer or table <= target < place + ENTRY_BYTES:
            return
        yield target
