"""Traces the address that each AArch64 instruction refers to.

An address is built in steps: adrp gives its page, and a later instruction the rest. Compilers
often build only that of a section anchor, and reach the variables near it by offsets. Thread-local
variables are reached in the same way from the thread pointer.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from triage.toolkit.codediff.listings.flow import (
    NAME,
    NO_BRANCH,
    NO_RETURN,
    SLOT,
    THREAD_HEADER_BYTES,
    THREAD_POINTER,
    BranchInfo,
    RegisterFlow,
    Registers,
    RegisterValue,
    Use,
)

BRANCH = re.compile(r"(?:bl?|b\.?(?:eq|ne|[chl]s|cc|mi|pl|v[sc]|hi|lo|[gl][et])|[ct]bn?z) ")
REMARK = f" // {NAME}"

_NUMBER = r"#?(-?(?:0x[0-9a-f]+|\d+))"
_REGISTER = re.compile(r"\b[xwd]\d+\b")
_ADD = re.compile(rf"((add|sub) (x\d+), (x\d+), )(?:{_NUMBER}|#?:.+?)(, lsl #?12)?")
_ADD_INDEX = re.compile(
    r"(?:add|[su]?maddl?) (x\d+), (?:[xw]\d+, [xw]\d+, (x\d+)$|(x\d+), (\w+)(,)?)"
)
_MEMORY = re.compile(rf"(.*\[(x\d+|sp))(?:, (?:{_NUMBER}|#?:[^\]]+|(\w+)([^\]]*)))?\](!|, .+)?")
_LOW_BITS = re.compile(r"(x\d+), (#\w+)\]?$")
_MOVE = re.compile(r"f?mov ([xd]\d+), ([xd]\d+)")
# The linker relaxes a thread-local lookup to a movz with the high half, then a movk.
_HIGH_HALF = re.compile(rf"movz (x\d+), {_NUMBER}, lsl #?16|mov (x\d+), #(0x[0-9a-f]{{1,4}}0000)")
_LOW_HALF = re.compile(rf"movk (x\d+), {_NUMBER}")
# These instructions matter even if they use no register with a known value.
_SOURCES = ("mrs", "movz", "mov x", "bl ", "blr ")
_READS_ONLY = ("st", "cm", "ccm", "fcm", "tst", "cb", "tb", "b.", "prf")
_WIDTHS = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
# If another register is read after a call, the compiler knows that the callee preserves it.
_RESULTS = ("x0", "x1", "d0", "d1", "d2", "d3")


def branch_of(code: str, target: int | None, callee: str) -> BranchInfo:
    if code.startswith(("bl ", "blr")):
        return BranchInfo(continues=not NO_RETURN.search(callee), is_call=True)
    if code.startswith(("b ", "br ", "ret", "brk")):
        return BranchInfo(target, continues=False, is_indirect=code.startswith("br "))
    return NO_BRANCH if target is None else BranchInfo(target)


def loaded_bytes(code: str) -> int | None:
    if not code.startswith("ldr"):
        return None
    mnemonic, _, operands = code.partition(" ")
    return _WIDTHS.get(mnemonic[-1]) or _WIDTHS.get(operands[:1])


class AddressFlow(RegisterFlow):
    def __init__(
        self,
        codes: Sequence[str],
        branches: Sequence[BranchInfo],
        given: Mapping[int, RegisterValue],
        string_length: Callable[[RegisterValue], int] = lambda _: 0,
    ) -> None:
        """`given` maps instruction indexes to an adrp's page or a relocation's target."""
        super().__init__(branches)
        self._codes, self._given, self._string_length = codes, given, string_length
        self.uses: dict[int, Use] = {}
        # The instructions whose result is compared, as the end of an array is.
        self.compared: set[int] = set()
        self._bases: set[int] = set()
        self._escaped: set[int] = set()
        # By instruction, the earlier one that supplied part of its thread-local offset.
        self._parts: dict[int, int] = {}
        # By instruction, the one whose result it added to.
        self._sources: dict[int, int] = {}
        # By register and offset, the page that they were last used with.
        self._pages: dict[tuple[str, str], RegisterValue] = {}
        # By instruction, the length of the string whose address it gives.
        self._strings: dict[int, int] = {}
        self._guessed: set[int] = set()
        self._halves: dict[int, Use] = {}
        self.walk()
        self._merge_paths()

    def is_anchor(self, index: int) -> bool:
        """Return whether the instruction's result is only used as a base for other addresses."""
        return index in self._bases and index not in self._escaped

    def _merge_paths(self) -> None:
        for first, other in self.meetings:
            is_stepped = self._sources.get(other.origin) == first.origin and not first.is_page
            if is_stepped and first.offset != other.offset and first[:2] != (THREAD_POINTER, 0):
                # A pointer is stepping through an array, so the offset is a stride.
                self._escaped.add(first.origin)
                self.uses.pop(other.origin, None)
        same = [(a.origin, b.origin) for a, b in self.meetings if a[:2] == b[:2]]
        for first_origin, other_origin in (*reversed(same), *same):
            if first_origin in self._bases:
                self._mark_as_base(other_origin)

    def _mark_as_base(self, origin: int) -> None:
        self._bases.add(origin)
        if origin in self._halves:
            self.uses[origin] = self._halves[origin]
        if origin in self._parts:
            self._mark_as_base(self._parts.pop(origin))

    def step(self, index: int, registers: Registers) -> None:
        code = self._codes[index]
        if self.is_guessing:
            self._guessed.add(index)
        if index not in self._given and not code.startswith(_SOURCES):
            named = _names_in(code)
            if registers.keys().isdisjoint(named) and not (registers and "sp" in named):
                return
        if low_bits := _LOW_BITS.search(code):
            self._match_page(low_bits[1], low_bits[2], registers)
        if code.startswith(("bl ", "blr ")):
            self._call(index, code, registers)
        elif "[" in code and (memory := _MEMORY.fullmatch(code)):
            self._access(index, memory, registers)
        else:
            result = self._compute(index, code, registers)
            names = _registers_in(code)
            is_written = bool(names) and not code.startswith((*_READS_ONLY, "br", "b "))
            if result:
                registers[names[0]] = result
                return
            self._escape(names[is_written:], registers, is_compared="cmp" in code)
            if is_written:
                registers.pop(names[0], None)

    def _match_page(self, name: str, offset: str, registers: Registers) -> None:
        """In an exception handler, assume the page that was last used with this offset."""
        value = registers.get(name)
        if value and self.is_guessing and value.origin not in self._guessed:
            registers[name] = self._pages.get((name, offset), value)
        elif value and value.is_page:
            self._pages[name, offset] = value

    def _compute(self, index: int, code: str, registers: Registers) -> RegisterValue | None:
        if code.startswith("adr"):
            return self._given.get(index)
        if code.startswith("mrs"):
            return RegisterValue(THREAD_POINTER, 0, index) if "tpidr_el0" in code.lower() else None
        if added := _ADD.fullmatch(code):
            value = self._given.get(index)
            if (base := registers.get(added[4])) and value:
                self._mark_as_base(base.origin)  # The base holds the high half of this address.
            elif base and added[5]:
                offset = int(added[5], 0) << (12 if added[6] else 0)
                value = self._offset(base, -offset if added[2] == "sub" else offset, index)
            return value and self._define(f"{added[1]}{NAME}", value)
        if indexed := _ADD_INDEX.match(code):
            names = indexed[2] or indexed[3], "" if indexed[5] else indexed[4]
            value = self._sum(*map(registers.get, names), index=index)
            is_final = value and not value.is_indexed
            return value and self._define(code + REMARK, value) if is_final else value
        if (moved := _MOVE.fullmatch(code)) and (value := registers.get(moved[2])):
            if value.is_page or value.is_relative or value[:2] == (THREAD_POINTER, 0):
                return value
            value = self._offset(value, 0, index)
            return value and self._define(code + REMARK, value)
        return self._half(index, code, registers)

    def _half(self, index: int, code: str, registers: Registers) -> RegisterValue | None:
        if half := _HIGH_HALF.fullmatch(code):
            offset = int(half[4], 0) if half[3] else int(half[2], 0) << 16
            text = f"movz {half[1] or half[3]}, {NAME}"
        elif (half := _LOW_HALF.fullmatch(code)) and (high := registers.get(half[1])):
            offset, text = high.offset + int(half[2], 0), f"movk {half[1]}, {NAME}"
            self._parts[index] = high.origin
        else:
            return None
        value = RegisterValue(THREAD_POINTER, offset, index, is_relative=True)
        self._halves[index] = Use(text, value)
        return value

    def _define(self, text: str, value: RegisterValue) -> RegisterValue:
        self.uses[value.origin] = Use(text, value)
        if length := self._string_length(value):
            self._strings[value.origin] = length
        return value

    def _offset(self, base: RegisterValue, offset: int, index: int) -> RegisterValue | None:
        # The C library keeps its own data, at fixed offsets, before the thread pointer.
        if base.is_relative or (base.base == THREAD_POINTER and base.offset + offset < 0):
            return None
        # All of a string may be read, so it keeps its name unless the offset leads out of it.
        if base.origin in self._strings and 0 <= offset <= self._strings[base.origin]:
            return None
        self._mark_as_base(base.origin)
        self._sources[index] = base.origin
        return base.plus(offset, index)

    def _sum(
        self, first: RegisterValue | None, second: RegisterValue | None, *, index: int
    ) -> RegisterValue | None:
        """Add two registers: the thread pointer and an offset, or an address and an index."""
        for one, other in ((first, second), (second, first)):
            if one and other and one.is_relative and other[:2] == (THREAD_POINTER, 0):
                self._mark_as_base(one.origin)
                return one._replace(origin=index, is_relative=False, is_indexed=other.is_indexed)
        for one in (first, second):
            if one and not (one.is_page or one.is_relative or one.origin in self._strings):
                if one[:2] != (THREAD_POINTER, 0):
                    self._mark_as_base(one.origin)
                    self.uses[index] = Use(self._codes[index] + REMARK, one)
                return one._replace(origin=index, is_indexed=True)
        return None

    def _access(self, index: int, memory: re.Match[str], registers: Registers) -> None:
        code, names = memory[0], _registers_in(memory[1].rpartition("[")[0])
        if memory[2] in ("sp", "x29") and not memory[4] and memory[2] not in registers:
            _use_stack(code, names, memory, registers)
            return
        base, value = registers.get(memory[2]), self._given.get(index)
        is_direct = bool(value or (base and base.is_page))
        text = f"{memory[1]}, {NAME}]{memory[6] or ''}"
        if memory[4]:
            value = self._sum(base, None if memory[5] else registers.get(memory[4]), index=index)
            text = code + REMARK
        elif base and not value and ":" not in code:
            value = self._offset(base, int(memory[3] or "0", 0), index)
        if value and not (value.base == THREAD_POINTER and value.offset < THREAD_HEADER_BYTES):
            self.uses[index] = Use(text, value, loaded_bytes(code) if is_direct else None)
        if memory[6] and registers.pop(memory[2], None) and value and memory[6] == "!":
            registers[memory[2]] = value
            self._escaped.add(index)
        if code.startswith(_READS_ONLY):
            self._escape(names, registers)
            return
        for name in names:
            registers.pop(name, None)
        if value and is_direct and code.startswith("ldr x"):
            slot = RegisterValue(f"{SLOT}{value.offset}", 0, index, is_relative=True)
            if value.is_relative or not value.base:
                registers[names[0]] = value if value.is_relative else slot

    def _call(self, index: int, code: str, registers: Registers) -> None:
        """Apply a call. A TLS descriptor call returns an offset and preserves the rest."""
        called, argument = registers.get(code[4:]), registers.get("x0")
        if called and argument and called.is_relative:
            is_descriptor = called.base == f"{SLOT}{argument.offset}" or called[:2] == argument[:2]
            if is_descriptor:
                self._mark_as_base(called.origin)
                self._mark_as_base(argument.origin)
                registers["x0"] = called._replace(origin=index)
                return
        for name in _RESULTS if registers else ():
            registers.pop(name, None)

    def _escape(self, names: list[str], registers: Registers, *, is_compared: bool = False) -> None:
        origins = {v.origin for name in names if (v := registers.get(name)) and not v.is_relative}
        self._escaped |= origins
        if is_compared:
            self.compared |= origins


def _registers_in(code: str) -> list[str]:
    return [name.replace("w", "x") for name in _REGISTER.findall(code)]


@lru_cache(1 << 16)
def _names_in(code: str) -> frozenset[str]:
    """Return the registers used, plus "sp" if the instruction accesses the stack."""
    return frozenset(_registers_in(code) + ["sp"] * ("[sp" in code or "[x29" in code))


def _use_stack(code: str, names: list[str], memory: re.Match[str], registers: Registers) -> None:
    is_store, offset = code.startswith("st"), int(memory[3] or "0", 0)
    for number, name in enumerate(names):
        place = f"{memory[2]} {offset + 8 * number}"
        source, destination = (name, place) if is_store else (place, name)
        if source in registers and not memory[6]:
            registers[destination] = registers[source]
        else:
            registers.pop(destination, None)
