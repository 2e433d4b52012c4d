"""The address space of one object, library or program, and where its functions lie in it."""

import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from triage.toolkit.codediff.listings.elf.data import ElfData
from triage.toolkit.codediff.listings.elf.parser import Elf
from triage.toolkit.codediff.listings.machine_code.objdump_index import (
    RELOCATION,
    Layout,
    Printout,
    SymbolSpan,
)
from triage.toolkit.codediff.listings.model import ListedFunction, Number, call_names, stem

NOP = (
    r"nop|data16 (?:data16 )*(?:cs )?nop|cs nop|xchg +%?ax,%?ax"
    r"|lea +0x0\(%e[sd]i,%eiz,1\),%e[sd]i|lea +0x0\(%esi\),%esi"
)
# Between functions there are also traps and zeros.
FILLER = re.compile(
    rf"{NOP}|int3|udf\s+#0|\.inst\s+0x0+\b|addb?\s+%al, ?\(%[er]ax\)"
    r"|add\s+(?i:byte ptr) \[[er]ax\], ?al"
)
_RETURN = re.compile(r"ret[ql]?\s*")
_VARYING = re.compile(r" [<#].*|-?\b(?:0x)?[0-9a-f]*\d[0-9a-f]*\b")
_LONGEST_INSTRUCTION = 15
# A non-PIE program is loaded above 4 MB.
_LARGE_NUMBER = re.compile(r"0x[0-9a-f]{6,8}\b")

_COMMENTED_ADDRESS = re.compile(r"# (?:0x)?([0-9a-f]+)\b")
# In such a program, _start has the address of main as an immediate.
_MAIN_AS_NUMBER = re.compile(r"movq?\s+(?:\$\w{7,}, ?%[er]di|[er]di, ?\w{7,})\b")
_SAMPLED_FUNCTIONS = 2_000

# A function's lines, and the numbers that are masked in them.
NormalizedCode = tuple[list[str], list[tuple[int, Number]]]


class ImageFunction(ListedFunction):
    """The position and size of a function in an image. A subclass normalizes its code."""

    def __init__(
        self, image: "Image", span: SymbolSpan, base: int, size: int | None, following: int | None
    ) -> None:
        """`size` is the symbol's, and `following` the printed address of the next function."""
        self.name, self.architecture = span.name, image.architecture
        self.image, self.base, self.address = image, base, base + span.address
        self._span, self._following = span, following
        # A symbol may span labels, which are then functions of their own.
        self._size = size and min(size, following - span.address) if following else size

    def text(self) -> str:
        return self.image.printout.text(self._span.start, self._span.stop)

    @cached_property
    def end(self) -> int:
        return self.address + (self._size or self._measure(self.text())[1])

    @property
    def limit(self) -> int:
        """The end of the padding after it."""
        return self.base + self._following if self._following else self.end

    @abstractmethod
    def references(self) -> set[int]:
        """Return the data addresses that the function refers to."""

    def shape_at(self, address: int) -> str:
        """Return the first non-padding instruction from `address` on, without its numbers."""
        text, pattern = self.text(), self.image.layout.instructions
        found = text.find(f"{address - self.base:x}:")
        for line in pattern.finditer(text, max(text.rfind("\n", 0, found), 0) if found > 0 else 0):
            if self.base + int(line[1], 16) >= address and not FILLER.match(line[2]):
                shape = _VARYING.sub("", RELOCATION.sub("", line[2]))
                return " ".join(shape.split()[: 1 if " <" in line[2] else None])
        return "its end"

    def _measure(self, text: str) -> tuple[str, int, bool]:
        """Return the text without trailing padding, the size, and whether that is exact."""
        start, size, cut, stop = self._span.address, self._size, len(text), len(text)
        while stop > 0:
            begin = text.rfind("\n", 0, stop)
            line = self.image.layout.line.fullmatch(text, begin + 1, stop)
            stop = max(begin, 0)
            if not line:
                continue
            offset, code = int(line[1], 16) - start, line[3]
            if offset >= self._size if self._size else code and offset and FILLER.match(code):
                size, cut = self._size or offset, stop
                continue
            if not size and (encoding := line[2].replace(" ", "")):
                size = offset + len(encoding) // 2
            if code:
                size = size or self._size_without_encoding(offset, code, text)
                return text[:cut], size or offset + 1, bool(size)
        return "", size or 0, bool(size)

    def _size_without_encoding(self, offset: int, code: str, text: str) -> int | None:
        if self.architecture == "aarch64":
            return offset + 4
        if self.image.is_x86 and _RETURN.fullmatch(code):
            return offset + 1
        if self._following and not text.rstrip().endswith("..."):
            size = self._following - self._span.address
            return size if 0 < size - offset <= _LONGEST_INSTRUCTION else None
        return None


class Image:
    def __init__(
        self,
        printout: Printout,
        layout: Layout,
        architecture: str,
        is_relocatable: bool,
        elf: Elf | None,
        owners: dict[str, ElfData],
    ) -> None:
        self.printout, self.layout, self.architecture = printout, layout, architecture
        self.is_relocatable = is_relocatable
        self.is_x86 = architecture in ("x86-64", "i386")
        self.data = ElfData(elf, self._referenced, owners) if elf else None
        self.section_addresses: dict[str, int] = {}
        # The numbers in instructions that may be addresses.
        self.absolute = range(0)
        self.is_stripped = False
        self.last_read: tuple[tuple[int, str], NormalizedCode] | None = None
        self._functions: list[ImageFunction] = []
        self._starts: list[int] = []
        self._calls: dict[str, str] = {}

    def add(self, function: ImageFunction) -> None:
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

    def function_at(self, address: int) -> ImageFunction | None:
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
