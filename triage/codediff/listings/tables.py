"""Tables whose entries are distances from their start: of a switch's cases, or of strings."""

import re

from triage.codediff.listings.elf import Elf
from triage.codediff.listings.pointers import Pointers

ENTRY_BYTES = 4

_LETTER = re.compile(rb"[ -~\t\r\n\x1b\xc2-\xf4]")


def relative_entry(elf: Elf, pointers: Pointers, table: int, place: int) -> int:
    if isinstance(pointer := pointers.listed.get(place), int):
        return pointer - (place - table)
    return table + elf.number(place, ENTRY_BYTES, signed=True)


def is_narrow(pointers: Pointers, table: int) -> bool:
    """Its relocations are too close together to be those of whole pointers."""
    return table in pointers.listed and table + ENTRY_BYTES in pointers.listed


def string_table(elf: Elf, pointers: Pointers, table: int, end: int, *, are_bare: bool) -> list[int]:
    """The addresses of the strings, if that is what the entries lead to. LLVM makes such tables.

    `are_bare`: the strings have no NUL between them.
    """
    section = elf.section_at(table)
    if not section or elf.is_fixed or elf.word == ENTRY_BYTES or section.is_code:
        return []
    if elf.is_relocatable and not is_narrow(pointers, table):
        return []
    targets = []
    for place in range(table, end - ENTRY_BYTES + 1, ENTRY_BYTES):
        target = relative_entry(elf, pointers, table, place)
        if target == table:  # Padding.
            break
        home, first = elf.section_at(target), elf.read(target, 1)
        is_near = home is section or (elf.is_relocatable and home and not home.is_code)
        if not is_near or table <= target < end or not (first == b"\0" or _LETTER.match(first)):
            return []
        targets.append(target)
    if elf.is_relocatable:
        return targets
    # Numbers lead to letters by chance, but seldom to the first of a string.
    words = [target for target in targets if elf.read(target, 1) != b"\0"]
    starts = words if are_bare else [each for each in words if elf.read(each - 1, 1) == b"\0"]
    return targets if len(starts) >= 2 + are_bare and 2 * len(starts) >= len(targets) else []
