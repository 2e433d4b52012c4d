"""Data-flow analysis that tracks the addresses in registers along a function's branches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

# A special `RegisterValue.base`. The others are `SLOT`, a symbol, or "" for address zero.
THREAD_POINTER = "%thread"
# On AArch64 the thread-local data follows a header of this size.
THREAD_HEADER_BYTES = 16
# This prefix plus a GOT slot's address stands for that slot's thread-local data.
SLOT = "%slot "
# The placeholder for a name in an instruction's text.
NAME = "\1"


class RegisterValue(NamedTuple):
    """The known content of a register."""

    base: str
    offset: int
    # The index of the instruction that computed it.
    origin: int
    # The part of `offset` that the code added to a linker-assigned address.
    added: int = 0
    is_page: bool = False
    # An unknown index was added too.
    is_indexed: bool = False
    # It is an address only once the thread pointer is added.
    is_relative: bool = False

    def plus(self, offset: int, origin: int) -> "RegisterValue":
        added = 0 if self.is_page else self.added + offset
        return RegisterValue(self.base, self.offset + offset, origin, added, False, *self[5:])


class Use(NamedTuple):
    """An instruction with `NAME` in the place of an offset, and the address that it reaches."""

    text: str
    value: RegisterValue
    # The number of bytes loaded, if it is certain that no others matter.
    width: int | None = None


class BranchInfo(NamedTuple):
    # The index of an instruction of the same function.
    target: int | None = None
    continues: bool = True
    is_call: bool = False
    is_indirect: bool = False


NO_BRANCH = BranchInfo()

# The noreturn functions that are often followed by an exception handler.
NO_RETURN = re.compile(r"\b(?:_Unwind_Resume|__cxa_(?:re)?throw|__stack_chk_fail|abort)\b")

# Keyed by register name or stack slot.
Registers = dict[str, RegisterValue]


class RegisterFlow(ABC):
    """A walk that visits each instruction once, so it sees a loop's first iteration only."""

    def __init__(self, branches: Sequence[BranchInfo]) -> None:
        self._branches = branches
        self._targets = {branch.target for branch in branches}
        self._waiting: dict[int, Registers] = {}
        self._order: list[int] = []
        self._entered: dict[int, Registers] = {}
        # A call may never return, so what follows it counts only if no branch leads there.
        self._after_calls: dict[int, Registers] = {}
        self._at_calls: Registers = {}
        self._at_switch: Registers | None = None
        self._is_visited = [False] * len(branches)
        # Pairs of values that one register has on two paths to the same instruction.
        self.meetings: list[tuple[RegisterValue, RegisterValue]] = []
        # True in code that no known branch reaches, where the registers are a guess.
        self.is_guessing = False

    @abstractmethod
    def step(self, index: int, registers: Registers) -> None:
        """Apply the instruction's effect to `registers`."""

    def walk(self) -> None:
        for start in range(len(self._branches)):
            if self._is_visited[start]:
                continue
            self.is_guessing = start > 0
            # No branch targets this: it is the entry, a switch case, or an exception handler.
            self._arrive(start, self._at_calls if self._at_switch is None else self._at_switch)
            while self._order or self._after_calls:
                if self._order:
                    self._run(heappop(self._order))
                else:
                    index = next(iter(self._after_calls))
                    self._arrive(index, self._after_calls.pop(index))

    def _run(self, index: int) -> None:
        registers = self._waiting.pop(index)
        self._entered[index] = dict(registers)
        while index < len(self._branches) and not self._is_visited[index]:
            self._is_visited[index] = True
            self.step(index, registers)
            branch, index = self._branches[index], index + 1
            if branch.target is not None:
                self._arrive(branch.target, registers)
            if branch.is_indirect:
                self._at_switch = dict(registers)
            if branch.is_call:
                self._at_calls |= registers
            if not branch.continues:
                return
            if index in self._targets and branch.is_call:
                self._after_calls[index] = registers
                return
            if index in self._targets:
                self._arrive(index, registers)
                return

    def _arrive(self, index: int, registers: Registers) -> None:
        known = self._entered.get(index, self._waiting.get(index))
        if known is None:
            self._waiting[index] = dict(registers)
            heappush(self._order, index)
            return
        shared = [name for name in known if name in registers]
        self.meetings += [(known[n], registers[n]) for n in shared if known[n] != registers[n]]
        if index in self._waiting:
            # A page is only useful with its own offset, so it must be the same on every path.
            pages = {name: value for name, value in (registers | known).items() if value.is_page}
            same = {name: known[name] for name in shared if known[name][:2] == registers[name][:2]}
            self._waiting[index] = pages | same
