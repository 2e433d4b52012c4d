"""Finds thread-local offsets in linked x86 code, where they are plain numbers."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from triage.toolkit.codediff.listings.flow import (
    NAME,
    NO_BRANCH,
    SLOT,
    THREAD_POINTER,
    BranchInfo,
    RegisterFlow,
    Registers,
    RegisterValue,
    Use,
)

# Excludes the C library's own data above the thread pointer, such as the stack canary.
_SEGMENT = re.compile(r"s:(?<=[fg]s:)(?!\[?(?:0x)?[1-9a-f][0-9a-f]{0,3}\b(?![(*]))")
_PREFIXES = re.compile(r"(?:(?:data16|lock|rex\S*|rep\w*|notrack|bnd|addr32) )*")
_BRANCH = re.compile(rf"{_PREFIXES.pattern}(j\w+|call\w?|ret\w?|ud2|hlt)\b")
_DIRECT = re.compile(r" (?:0x)?[0-9a-f]+")
_COMMA = re.compile(r", ?(?![^(]*\))")
_REGISTER = re.compile(r"%?(?:(r\d+)[dwb]?|[re]?([a-d])[xlh]|[re]?([sd]i|[sb]p)l?)")
_NUMBER = r"-?(?:0x[0-9a-f]+|\d+)"
_IMMEDIATE = re.compile(rf"\$?({_NUMBER})")
_ATT = re.compile(rf"(\*?(%[fg]s:)?)({_NUMBER})?(\((%\w+)?(?:, ?(%\w+)(?:, ?(\d))?)?\))?")
_INTEL = re.compile(r"((?:\w+ (?i:ptr) )?([fg]s:)?)\[?([-+*\w]+)\]?")
_READS_ONLY = ("cmp", "test", "push", "bt ", "j")
_WRITES_OTHERS = re.compile(
    r"i?div|i?mul\w* [^,]*$|c[qdl]t[od]|cqo|cdq|cmpxchg|syscall|cpuid|rdtsc"
)
# If another register is read after a call, the compiler knows that the callee preserves it.
_RESULTS = ("a", "d")
_DESCRIPTOR_CALL = re.compile(r"callq? (?:\*\(%rax\)|(?i:qword ptr) \[rax\])")
_SOURCE = re.compile(r"[fg]s:|^call|^mov\w* (?:\$|\w+, ?)(?:-|0xf{4})")
_TAKEN = "%address"
# A lookup of one variable is padded to this length by a prefix. That of a whole module is not.
_SINGLE_LOOKUP_BYTES = 8
_WITH_DISPLACEMENT_BYTES = 7


class X86Step(NamedTuple):
    code: str
    length: int
    # The address of an operand that is relative to %rip.
    address: int | None
    calls_lookup: bool


class _Memory(NamedTuple):
    # The operand, with `NAME` for its displacement.
    text: str
    has_segment: bool
    displacement: int
    # The registers that are added without scaling.
    registers: list[str]
    is_scaled: bool


def has_thread_locals(code: str) -> bool:
    return "__tls_get_addr" in code or (":" in code and bool(_SEGMENT.search(code)))


def branch_of(code: str, find_target: Callable[[], int | None]) -> BranchInfo:
    if not (branch := _BRANCH.match(code)):
        return NO_BRANCH
    if branch[1].startswith("call"):
        return BranchInfo(is_call=True)
    is_direct = _DIRECT.fullmatch(code, branch.end())
    is_indirect = branch[1].startswith("jmp") and not is_direct and "rip" not in code
    continues = branch[1].startswith("j") and not branch[1].startswith("jmp")
    return BranchInfo(find_target() if is_direct else None, continues, is_indirect=is_indirect)


class OffsetFlow(RegisterFlow):
    def __init__(self, steps: Sequence[X86Step], branches: Sequence[BranchInfo]) -> None:
        super().__init__(branches)
        self._steps = steps
        self._looks_up = any(s.calls_lookup or _DESCRIPTOR_CALL.match(s.code) for s in steps)
        self.uses: dict[int, Use] = {}
        # The instructions that take the address of a slot from which offsets count.
        self.lookups: set[int] = set()
        self._constants: dict[int, Use] = {}
        self.walk()
        for first, other in self.meetings:
            if first[:2] == other[:2] and first.origin in self.lookups:
                self.lookups.add(other.origin)
            elif first[:2] == other[:2] and first.origin in self.uses:
                self._is_offset(other)

    def step(self, index: int, registers: Registers) -> None:
        step = self._steps[index]
        mnemonic, operands, names = _parse_instruction(step.code)
        if "any" not in names and registers.keys().isdisjoint(names) and not self._is_slot(step):
            return
        if mnemonic.startswith("call"):
            _call(step, registers)
            return
        destination = _register(operands[-1]) or _stack_place(operands[-1])
        result = self._result(index, mnemonic, operands, registers, registers.get(destination))
        if result and destination:
            registers[destination] = result
        elif not f"{mnemonic} ".startswith(_READS_ONLY):
            registers.pop(destination, None)
        if _WRITES_OTHERS.match(step.code):
            for name in ("a", "d"):
                registers.pop(name, None)

    def _is_slot(self, step: X86Step) -> bool:
        is_taken = self._looks_up and step.address is not None and step.code.startswith("lea")
        return is_taken and step.length != _SINGLE_LOOKUP_BYTES

    def _result(
        self,
        index: int,
        mnemonic: str,
        operands: Sequence[str],
        known: Registers,
        old: RegisterValue | None,
    ) -> RegisterValue | None:
        step, source = self._steps[index], operands[0]
        is_move, is_sum = mnemonic in ("mov", "movq", "movl"), mnemonic in ("add", "addq", "addl")
        if step.address is not None:
            return RegisterValue(_TAKEN, step.address, index) if self._is_slot(step) else None
        value = known.get(_register(source) or _stack_place(source))
        for operand in operands:
            memory = _memory(operand)
            if memory and memory.has_segment and not any(memory[2:]):
                value = RegisterValue(THREAD_POINTER, 0, index)
            elif memory:
                rest = self._access(index, operand, memory, known)
                value = rest if mnemonic.startswith("lea") else value
        if (number := _IMMEDIATE.fullmatch(source)) and _register(operands[-1]):
            text = _replace(step.code, source, source.replace(number[1], NAME))
            if is_sum and old:
                self._reach(text, old, _signed(number[1]), index)
            elif is_move and _signed(number[1]) < 0:
                value = RegisterValue(THREAD_POINTER, _signed(number[1]), index, is_relative=True)
                self._constants[index] = Use(text, value)
                return value
            return None
        if is_sum:
            return self._sum([each for each in (old, value) if each], has_index=not (old and value))
        return value if is_move or mnemonic.startswith("lea") else None

    def _access(
        self, index: int, operand: str, memory: _Memory, known: Registers
    ) -> RegisterValue | None:
        """Apply a memory operand. Return the address if it still lacks a variable's offset."""
        values = [known[name] for name in memory.registers if name in known]
        has_index = memory.is_scaled or len(values) < len(memory.registers)
        values += [RegisterValue(THREAD_POINTER, 0, index)] * memory.has_segment
        step = self._steps[index]
        if "lea" in step.code and len(values) == 1 and values[0].base.startswith(SLOT):
            values = [values[0]._replace(is_relative=False)]  # The thread pointer may come later.
        if not (base := self._sum(values, has_index=has_index)):
            return None
        is_short = "lea" in step.code and step.length < _WITH_DISPLACEMENT_BYTES
        if not memory.displacement and (is_short or base.base == THREAD_POINTER):
            return base
        self._reach(_replace(step.code, operand, memory.text), base, memory.displacement, index)
        return None

    def _sum(self, values: list[RegisterValue], *, has_index: bool) -> RegisterValue | None:
        pointers = [value for value in values if not value.is_relative and value.base != _TAKEN]
        offsets = [value for value in values if value.is_relative]
        if not pointers:
            return None
        if offsets and pointers[0].base == THREAD_POINTER:
            if self._is_offset(offsets[0]):
                return None
            pointers = [offsets[0]._replace(is_relative=False)]
        return pointers[0]._replace(is_indexed=has_index or pointers[0].is_indexed)

    def _is_offset(self, value: RegisterValue) -> bool:
        """Name a constant that is added to the thread pointer. Return whether it was one."""
        if use := self._constants.get(value.origin):
            self.uses[value.origin] = use
        return bool(use)

    def _reach(self, text: str, base: RegisterValue, offset: int, index: int) -> None:
        if base.base.startswith(SLOT):
            self.lookups.add(base.origin)
        # Above the thread pointer, the C library keeps its own data at fixed offsets.
        elif base[:2] != (THREAD_POINTER, 0) or offset >= 0:
            return
        self.uses[index] = Use(text, base.plus(offset, index))


def _call(step: X86Step, registers: Registers) -> None:
    is_descriptor = bool(_DESCRIPTOR_CALL.match(step.code))
    slot = registers.get("a" if is_descriptor else "di")
    is_found = slot and slot.base == _TAKEN and (is_descriptor or step.calls_lookup)
    # A descriptor's function keeps all other registers.
    for name in () if is_found and is_descriptor else _RESULTS:
        registers.pop(name, None)
    if slot and is_found:
        base = f"{SLOT}{slot.offset}"
        registers["a"] = RegisterValue(base, 0, slot.origin, is_relative=is_descriptor)


@lru_cache(1 << 16)
def _parse_instruction(code: str) -> tuple[str, Sequence[str], frozenset[str]]:
    """Return the mnemonic, the operands (destination last), and the registers and slots used.

    The last include "any" if the instruction matters even when no register is known.
    """
    mnemonic, _, rest = _PREFIXES.sub("", code, count=1).partition(" ")
    operands = _COMMA.split(rest)[:: 1 if "%" in rest else -1]
    names = {*map(_register, re.findall(r"\w+", rest)), *map(_stack_place, operands)}
    is_source = _SOURCE.search(f"{mnemonic} {rest}") or _WRITES_OTHERS.match(code)
    return mnemonic, operands, frozenset(names | {"any"} if is_source else names)


def _register(operand: str) -> str:
    found = _REGISTER.fullmatch(operand)
    return found[1] or found[2] or found[3] if found else ""


def _stack_place(operand: str) -> str:
    memory = _memory(operand)
    if not memory or memory.has_segment or memory.is_scaled:
        return ""
    is_stack = memory.registers in (["sp"], ["bp"])
    return f"{memory.registers[0]} {memory.displacement}" if is_stack else ""


def _memory(operand: str) -> _Memory | None:
    if not ("(" in operand or "[" in operand or "s:" in operand):
        return None
    if found := _ATT.fullmatch(operand):
        is_scaled = found[7] not in (None, "1")
        names = [_register(name) for name in (found[5], not is_scaled and found[6]) if name]
        text = f"{found[1]}{NAME}{found[4] or ''}"
        return _Memory(text, bool(found[2]), _signed(found[3] or "0"), names, is_scaled)
    if not (found := _INTEL.fullmatch(re.sub(r" ([-+]) ", r"\1", operand))):
        return None
    terms = re.findall(r"-?[*\w]+", found[3])
    numbers = [term for term in terms if _IMMEDIATE.fullmatch(term)]
    others = [term.removesuffix("*1") for term in terms if term not in numbers]
    names = [_register(term) for term in others if "*" not in term]
    text = f"{found[1]}[{'+'.join([*others, NAME])}]"
    is_scaled = len(names) < len(others)
    return _Memory(text, bool(found[2]), sum(map(_signed, numbers)), names, is_scaled)


def _replace(code: str, operand: str, text: str) -> str:
    before, _, after = code.rpartition(operand)
    return f"{before}{text}{after}"


def _signed(text: str) -> int:
    """Parse a signed 32-bit offset, which objdump may print as a large unsigned number."""
    number = int(text, 0)
    for bits in (64, 32):
        if (1 << bits) - (1 << 30) <= number < 1 << bits:
            return number - (1 << bits)
    return number
