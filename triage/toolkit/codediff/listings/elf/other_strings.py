"""Finds the strings that no function shows: those in variables and exported constants."""

import re
from collections.abc import Iterator

from triage.toolkit.codediff.listings.elf.data import ElfData
from triage.toolkit.codediff.listings.elf.pointers import LARGE_BYTES
from triage.toolkit.codediff.listings.model import ListedFunction, quote_bytes, stem, strings_entry

_SECTIONS = (".data", ".rodata")
_LETTER = rb"(?:[ -~\t\r\n\x1b]|[\xc2-\xf4][\x80-\xbf]{1,3})"
# One string, or an array of them.
_LETTERS = re.compile(rb"%s{2}(?:%s|\0)*+" % (_LETTER, _LETTER))


def text_in(content: bytes) -> bytes | None:
    """Return the string that fills a variable, unless its bytes are likelier a number."""
    text = content.rstrip(b"\0")
    is_number = len(content) in (2, 4, 8) and len(text) != len(content) - 1
    return text if not is_number and _LETTERS.fullmatch(text) else None


def other_strings(data: ElfData, place: str) -> list[ListedFunction]:
    found = []
    for start, symbol in data.objects.by_start.items():
        section = data.elf.section_at(start)
        if start in data.shown or not section or not section.name.startswith(_SECTIONS):
            continue
        if texts := list(_strings(data, start, symbol.size)):
            entry = strings_entry(stem(symbol.name), texts, has_size=True)
            entry.place = place or symbol.source
            found.append(entry)
    return found


def _strings(data: ElfData, start: int, size: int) -> Iterator[str]:
    pointers = data.pointers.within(start, size) if size < LARGE_BYTES else []
    if not pointers and (text := text_in(data.elf.read(start, size))):
        yield quote_bytes(text)
    for _, target in pointers:
        if isinstance(target, int) and (string := data.pointed_string(target)) is not None:
            yield string
