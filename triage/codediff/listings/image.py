"""The address space of one object, library or program, and where its functions lie in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from triage.codediff.listings.data import Data
from triage.codediff.listings.elf import Elf
from triage.codediff.listings.function import Number, call_names, stem
from triage.codediff.listings.printout import Layout, Printout

if TYPE_CHECKING:
    from triage.codediff.listings.machine_code import MachineFunction

# A non-PIE program is loaded above 4 MB.
_LARGE_NUMBER = re.compile(r"0x[0-9a-f]{6,8}\b")

_COMMENTED_ADDRESS = re.compile(r"# (?:0x)?([0-9a-f]+)\b")
# In such a program, _start has the address of main as an immediate.
_MAIN_AS_NUMBER = re.compile(r"movq?\s+(?:\$\w{7,}, ?%[er]di|[er]di, ?\w{7,})\b")
_SAMPLED_FUNCTIONS = 2_000

# A function's lines, and the numbers that are masked in them.
Reading = tuple[list[str], list[tuple[int, Number]]]


class Image:
    def __init__(
        self,
        printout: Printout,
        layout: Layout,
        architecture: str,
        is_relocatable: bool,
        elf: Elf | None,
        owners: dict[str, Data],
    ) -> None:
        self.printout, self.layout, self.architecture = printout, layout, architecture
        self.is_relocatable = is_relocatable
        self.is_x86 = architecture in ("x86-64", "i386")
        self.data = Data(elf, self._referenced, owners) if elf else None
        self.section_addresses: dict[str, int] = {}
        # The numbers in instructions that may be addresses.
        self.absolute = range(0)
        self.is_stripped = False
        self.last_read: tuple[tuple[int, str], Reading] | None = None
        self._functions: list[MachineFunction] = []
        self._starts: list[int] = []
        self._calls: dict[str, str] = {}

    def add(self, function: "MachineFunction") -> None:
        self._functions.append(function)

    def finish(self, *, is_stripped: bool) -> None:
        self.is_stripped = is_stripped
        self._functions.sort(key=lambda function: function.address)
        self._starts = [function.address for function in self._functions]
        self._calls = call_names([function.name for function in self._functions])
        if self.is_x86 and not self.is_relocatable:
            self.absolute = self._absolute_addresses()

    def call_name(self, symbol: str) -> str:
        return self._calls.get(symbol) or stem(symbol)

    def function_at(self, address: int) -> "MachineFunction | None":
        if not (index := bisect_right(self._starts, address)):
            return None
        function = self._functions[index - 1]
        return function if address == function.address or address < function.limit else None

    @cached_property
    def code_end(self) -> int:
        return self._functions[-1].limit

    def _absolute_addresses(self) -> range:
        if self.data:
            sections = [each for each in self.data.elf.sections if each.address]
            if not self.data.elf.is_fixed or not sections:
                return range(0)
            return range(sections[0].address, max(s.address + s.size for s in sections) + 1)
        entries = [each for each in self._functions if each.name == "_start"]
        if self.is_stripped:
            entries = [each for each in self._functions if "hlt" in each.text()][:1]
        if not any(_MAIN_AS_NUMBER.search(entry.text()) for entry in entries):
            return range(0)
        texts = (function.text() for function in self._functions[:_SAMPLED_FUNCTIONS])
        seen = (int(found, 16) for text in texts for found in _COMMENTED_ADDRESS.findall(text))
        highest = max(seen, default=self.code_end)
        # There may be variables beyond the last one that was seen.
        return range(self._starts[0], highest + max((highest - self._starts[0]) // 16, 1 << 16))

    def _referenced(self) -> Iterator[int]:
        for function in self._functions:
            if self.is_relocatable or not self.is_x86:
                yield from function.references()
                continue
            text = function.text()
            numbers = _LARGE_NUMBER.findall(text) if self.absolute else []
            yield from (int(each, 16) for each in _COMMENTED_ADDRESS.findall(text) + numbers)
