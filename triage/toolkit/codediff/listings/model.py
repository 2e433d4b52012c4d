"""The model that all readers return: listings, functions and their normalized lines."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from hashlib import sha256
from itertools import zip_longest
from typing import NamedTuple

from triage.toolkit.codediff.model import CODE_SIZE, INSTRUCTIONS, Metrics

UNNAMED = "(unnamed)"
INDENT = "    "

_LONGEST_CONSTANT = 120

# Compiler-generated counters and hashes: f.constprop.0, count.1, f.llvm.123, Rust's 17h…E.
_SERIAL = re.compile(r"\.\d+(?=$|[.\]@])|(?<=17h)[0-9a-f]{16}(?=E)|::h[0-9a-f]{16}\b")
# Rust's constants, whose symbols change with any edit of their module.
_ANONYMOUS = re.compile(r"\.|anon\.[0-9a-f]{32}\.|alloc_[0-9a-f]{32}\b")
_REST_SIZE = re.compile(r" and (\d+) bytes ")


def is_anonymous(symbol: str) -> bool:
    return bool(_ANONYMOUS.match(symbol))


def stem(symbol: str) -> str:
    """Return the symbol without the counters and hashes that vary with other code."""
    return _SERIAL.sub("", symbol) if "." in symbol or "h" in symbol else symbol


def call_names(symbols: list[str]) -> dict[str, str]:
    """Map symbols to stems, numbering a function's clones so that calls stay distinct."""
    ranks: dict[str, int] = {}
    names = {}
    for symbol in sorted({each for each in symbols if "." in each}, key=lambda s: (len(s), s)):
        name = stem(symbol)
        rank = ranks[name] = ranks.get(name, 0) + 1
        names[symbol] = name if rank == 1 or "17h" in symbol else f"{name} #{rank}"
    return names


def with_offset(name: str, offset: int) -> str:
    return f"{name}{offset:+#x}" if offset else name


def abridge(constant: str) -> str:
    if len(constant) <= _LONGEST_CONSTANT:
        return constant
    return f"{constant[:_LONGEST_CONSTANT]}… {sha256(constant.encode()).hexdigest()[:16]}"


def quote_bytes(text: bytes) -> str:
    return abridge(repr(text.decode(errors="backslashreplace")))


class Ambiguous(str):
    """A line with a number that may be an address. It carries a less likely alternative text."""

    alternative: str
    # Whether two equal alternatives count as a match. They do not if they are bare numbers.
    is_mutual: bool


def ambiguous(likely: str, other: str, *, is_mutual: bool = False) -> str:
    if likely == other:
        return likely
    line = Ambiguous(likely)
    line.alternative, line.is_mutual = other, is_mutual
    return line


def is_same_line(base: str, head: str) -> bool:
    if base == head:
        return True
    old, new = (line.alternative if isinstance(line, Ambiguous) else line for line in (base, head))
    are_mutual = all(isinstance(line, Ambiguous) and line.is_mutual for line in (base, head))
    if old == head or new == base:
        return True
    # The bytes after a string count as part of it only if their length is unchanged.
    return old == new and (are_mutual or _REST_SIZE.findall(base) != _REST_SIZE.findall(head))


class NumberKind(IntEnum):
    """The kind of a number in an instruction. Later kinds are less likely to be addresses."""

    ADDRESS = auto()
    THREAD_LOCAL = auto()
    # From a section anchor, or from a variable's start.
    OFFSET = auto()
    # In .NET, a large number that may be an address in the runtime's heaps.
    HANDLE = auto()
    # In a non-PIE program, a number within its address range.
    IMMEDIATE = auto()
    # Such a number that is round, or that is used as an integer.
    CONSTANT = auto()


class Number(NamedTuple):
    """A number that is masked in the lines although its target has no name."""

    kind: NumberKind
    # The origin that it is relative to.
    space: str
    value: int
    # The part of it that is an offset.
    added: int = 0


class FunctionDigest(NamedTuple):
    fingerprint: str
    metrics: Metrics
    # Per number that the fingerprint treats as an address: its text if likelier a constant, or "".
    constants: Sequence[str] = ()
    numbers: Sequence[Number] = ()

    def surely_equals(self, other: "FunctionDigest") -> bool:
        """Return whether the functions are certainly equal. If not, compare their lines."""
        return self.fingerprint == other.fingerprint and (
            self.constants == other.constants
            or all(a == b or not (a and b) for a, b in zip_longest(self.constants, other.constants))
        )


class ListedFunction(ABC):
    name: str
    # The archive member or source file, if known.
    place: str = ""
    # The architecture for llvm-mca; empty if no estimate is to be made.
    architecture: str = ""

    @abstractmethod
    def lines(self) -> list[str]:
        """Return the normalized lines: instructions indented, labels not, references in <>."""

    @abstractmethod
    def digest(self) -> FunctionDigest: ...

    @abstractmethod
    def numbers(self) -> list[tuple[int, Number]]:
        """Return the masked numbers, each with the index of its line."""


@dataclass
class ParsedFunction(ListedFunction):
    """A function whose text is held in memory, for formats that are parsed in one pass."""

    name: str
    text: str
    metrics: Metrics
    architecture: str = ""
    masked: Sequence[tuple[int, Number]] = ()

    def lines(self) -> list[str]:
        return self.text.split("\n")

    def digest(self) -> FunctionDigest:
        return FunctionDigest(
            self.text, self.metrics, numbers=[number for _, number in self.masked]
        )

    def numbers(self) -> list[tuple[int, Number]]:
        return list(self.masked)


def strings_entry(variable: str, strings: list[str], *, has_size: bool) -> ListedFunction:
    """Wrap a variable's strings as a function without code, to be compared and shown."""
    metrics: Metrics = {CODE_SIZE: 0, INSTRUCTIONS: 0} if has_size else {INSTRUCTIONS: 0}
    return ParsedFunction(f"{variable} (data)", "\n".join(strings), metrics)


@dataclass
class Listing:
    functions: list[ListedFunction] = field(default_factory=list)
    # Notes on what this listing cannot show. If there are any, the comparison is partial.
    notes: set[str] = field(default_factory=set)
    # Call these after reading all functions, to get the strings that no function showed.
    other_strings: list[Callable[[], list[ListedFunction]]] = field(default_factory=list)
