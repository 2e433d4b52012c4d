"""What each reader gives: functions, as lines from which what is no difference is taken out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from hashlib import sha256
from itertools import zip_longest
from typing import NamedTuple

from triage.codediff.model import CODE_SIZE, INSTRUCTIONS, Metrics

UNNAMED = "(unnamed)"
INDENT = "    "

_LONGEST_CONSTANT = 120

# What compilers count up or hash: f.constprop.0, count.1, f.llvm.123, and Rust's 17h…E.
_SERIAL = re.compile(r"\.\d+(?=$|[.\]@])|(?<=17h)[0-9a-f]{16}(?=E)|::h[0-9a-f]{16}\b")


# Rust's constants, whose symbols change with any edit of their module.
_ANONYMOUS = re.compile(r"\.|anon\.[0-9a-f]{32}\.|alloc_[0-9a-f]{32}\b")
_REST_SIZE = re.compile(r" and (\d+) bytes ")


def is_anonymous(symbol: str) -> bool:
    return bool(_ANONYMOUS.match(symbol))


def stem(symbol: str) -> str:
    """The part of a symbol that stays when other code changes."""
    return _SERIAL.sub("", symbol) if "." in symbol or "h" in symbol else symbol


def call_names(symbols: list[str]) -> dict[str, str]:
    """Stems, with a rank for the clones of one function, so that calls of them stay apart."""
    ranks: dict[str, int] = {}
    names = {}
    for symbol in sorted({each for each in symbols if "." in each}, key=lambda s: (len(s), s)):
        name = stem(symbol)
        rank = ranks[name] = ranks.get(name, 0) + 1
        names[symbol] = name if rank == 1 or "17h" in symbol else f"{name} #{rank}"
    return names


def with_offset(name: str, offset: int) -> str:
    return f"{name}{offset:+#x}" if offset else name


def abridged(constant: str) -> str:
    if len(constant) <= _LONGEST_CONSTANT:
        return constant
    return f"{constant[:_LONGEST_CONSTANT]}… {sha256(constant.encode()).hexdigest()[:16]}"


def quoted(text: bytes) -> str:
    return abridged(repr(text.decode(errors="backslashreplace")))


class Doubtful(str):
    """A line with a number that may be an address, and so with a second, less likely reading."""

    alternative: str
    # Two second readings that agree are enough. It is not so if they are bare numbers.
    is_mutual: bool


def either(likely: str, other: str, *, is_mutual: bool = False) -> str:
    if likely == other:
        return likely
    line = Doubtful(likely)
    line.alternative, line.is_mutual = other, is_mutual
    return line


def is_same_line(base: str, head: str) -> bool:
    if base == head:
        return True
    old, new = (line.alternative if isinstance(line, Doubtful) else line for line in (base, head))
    are_mutual = all(isinstance(line, Doubtful) and line.is_mutual for line in (base, head))
    if old == head or new == base:
        return True
    # What follows a string is its own rest only if it keeps its length.
    return old == new and (are_mutual or _REST_SIZE.findall(base) != _REST_SIZE.findall(head))


class Kind(IntEnum):
    """What a number in an instruction is. The later ones are less likely to be addresses."""

    ADDRESS = auto()
    THREAD_LOCAL = auto()
    # From a section anchor, or from a variable's start.
    OFFSET = auto()
    # In .NET, a large number that may be an address in the runtime's heaps.
    HANDLE = auto()
    # In a program with a fixed address, a number among its addresses.
    IMMEDIATE = auto()
    # Such a number that is round, or that is used as an integer.
    CONSTANT = auto()


class Number(NamedTuple):
    """One that the lines leave out, though they have no name for what it refers to."""

    kind: Kind
    # What it counts from.
    space: str
    value: int
    # The part of it that is an offset.
    added: int = 0


class Glance(NamedTuple):
    fingerprint: str
    metrics: Metrics
    # Numbers that the fingerprint has as addresses, but that are likelier constants; else "".
    constants: Sequence[str] = ()
    numbers: Sequence[Number] = ()

    def is_surely(self, other: "Glance") -> bool:
        """If not, the functions may still be the same, and their lines decide."""
        return self.fingerprint == other.fingerprint and (
            self.constants == other.constants
            or all(a == b or not (a and b) for a, b in zip_longest(self.constants, other.constants))
        )


class Function(ABC):
    name: str
    # The archive's member or the source file, if the listing tells.
    place: str = ""
    # The architecture for llvm-mca; empty if no estimate is to be made.
    architecture: str = ""

    @abstractmethod
    def lines(self) -> list[str]:
        """Instructions are indented, labels are not, and what an operand refers to is in <>."""

    @abstractmethod
    def glance(self) -> Glance: ...

    @abstractmethod
    def numbers(self) -> list[tuple[int, Number]]:
        """Each with the index of its line."""


@dataclass
class ReadFunction(Function):
    """One of a format that is read in one go."""

    name: str
    text: str
    metrics: Metrics
    architecture: str = ""
    left_out: Sequence[tuple[int, Number]] = ()

    def lines(self) -> list[str]:
        return self.text.split("\n")

    def glance(self) -> Glance:
        return Glance(self.text, self.metrics, numbers=[number for _, number in self.left_out])

    def numbers(self) -> list[tuple[int, Number]]:
        return list(self.left_out)


def strings_entry(variable: str, strings: list[str], *, has_size: bool) -> Function:
    """A variable's strings, to be compared and shown as a function without code."""
    metrics: Metrics = {CODE_SIZE: 0, INSTRUCTIONS: 0} if has_size else {INSTRUCTIONS: 0}
    return ReadFunction(f"{variable} (data)", "\n".join(strings), metrics)


@dataclass
class Listing:
    functions: list[Function] = field(default_factory=list)
    # What this listing cannot show. With any, it is compared only in part.
    notes: set[str] = field(default_factory=set)
    # Once all functions are read, these give the variables with strings that none of them showed.
    other_strings: list[Callable[[], list[Function]]] = field(default_factory=list)
