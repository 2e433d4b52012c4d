"""Finds the variable at an address, or at an offset in thread-local data or from an anchor."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from triage.toolkit.codediff.listings.elf.parser import Elf, Symbol
from triage.toolkit.codediff.listings.flow import THREAD_HEADER_BYTES
from triage.toolkit.codediff.listings.model import is_anonymous, stem, with_offset

_LARGEST_ELEMENT = 8


class Variable(NamedTuple):
    start: int
    size: int
    name: str


class Variables:
    def __init__(self, variables: Iterable[Variable]) -> None:
        self._variables = sorted(each for each in variables if each.size)
        self._starts = [each.start for each in self._variables]

    def at(self, offset: int, *, is_indexed: bool = False, is_end: bool = False) -> Variable | None:
        """Find the variable. `is_end`: the address is compared, so it may be an array's end."""
        index = bisect_right(self._starts, offset)
        before = self._variables[index - 1] if index else None
        if is_end:
            index = bisect_right(self._starts, offset - 1)
            ended = self._variables[index - 1] if index else None
            if ended and ended.start + ended.size == offset and ended.size > _LARGEST_ELEMENT:
                return ended
        inside = before if before and offset < before.start + before.size else None
        if is_indexed and index < len(self._starts):
            # For a[i - 1], compilers subtract from the array's address.
            following = self._variables[index]
            is_start = inside and inside.start == offset and inside.size not in (4, 8)
            if following.start - offset <= _LARGEST_ELEMENT < following.size and not is_start:
                return following
        return inside


class NamedObjects:
    """A file's named variables and constants, by address."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        # If several symbols share an address, the last one wins.
        ordered = sorted(symbols, key=lambda symbol: (symbol.size, symbol.name))
        self.by_start = {s.address or 0: s for s in ordered if not is_anonymous(s.name)}
        self._starts = sorted(self.by_start)

    def at(self, address: int) -> tuple[Symbol, int] | None:
        if not (index := bisect_right(self._starts, address)):
            return None
        start = self._starts[index - 1]
        symbol = self.by_start[start]
        return (symbol, address - start) if address - start < symbol.size else None

    def array_after(self, address: int) -> int:
        """Return the distance to the next array, whose address is offset for a[i - 1]."""
        index = bisect_right(self._starts, address)
        near = (self.by_start[start] for start in self._starts[max(index - 1, 0) : index + 1])
        variables = Variables(Variable(s.address or 0, s.size, s.name) for s in near)
        found = variables.at(address, is_indexed=True)
        return max(found.start - address, 0) if found else 0

    def ending_at(self, address: int) -> str | None:
        """Name the address as the end of an array, though something else may start there."""
        found = self.at(address - 1)
        if not found or found[1] + 1 != found[0].size:
            return None
        return with_offset(stem(found[0].name), found[0].size)


class ThreadLocals:
    """A file's thread-local variables, by offset from the start of its thread-local data."""

    def __init__(self, elf: Elf) -> None:
        self._elf, self._slots = elf, elf.thread_local_slots()
        symbols = (s for s in elf.symbols if s.is_thread_local and not s.name.startswith(".L"))
        self._variables = Variables(
            Variable(s.address, s.size, s.name) for s in symbols if s.address is not None
        )
        sections = [section for section in elf.sections if section.is_thread_local]
        alignment = max([1, *(section.alignment for section in sections)])
        start = min((section.address for section in sections), default=0)
        size = max((section.address + section.size for section in sections), default=0) - start
        # The data's start relative to the thread pointer. On x86 the data ends at the pointer.
        self._start = -size // alignment * alignment
        if not elf.is_x86:
            self._start = max(THREAD_HEADER_BYTES, alignment)

    def name(self, offset: int, *, is_indexed: bool = False, is_end: bool = False) -> str | None:
        found = self._variables.at(offset, is_indexed=is_indexed, is_end=is_end)
        return with_offset(stem(found.name), offset - found.start) if found else None

    def from_pointer(self, distance: int) -> int:
        return distance - self._start

    def is_slot(self, address: int) -> bool:
        return address in self._slots

    def from_slot(self, address: int) -> int | str:
        """Return the offset that a GOT slot stands for, or the name of an external variable."""
        if address in self._slots:
            return self._slots[address]
        return self.from_pointer(self._elf.number(address, self._elf.word, signed=True))
