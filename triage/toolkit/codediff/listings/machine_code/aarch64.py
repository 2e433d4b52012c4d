"""Replaces the addresses in AArch64 instructions with names."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from triage.toolkit.codediff.listings.flow import NAME, NO_BRANCH, BranchInfo, RegisterValue
from triage.toolkit.codediff.listings.machine_code.aarch64_addresses import (
    BRANCH,
    REMARK,
    AddressFlow,
    branch_of,
    loaded_bytes,
)
from triage.toolkit.codediff.listings.machine_code.operands import (
    LAST_NUMBER,
    Instruction,
    Operands,
    branch_index,
)
from triage.toolkit.codediff.listings.model import ambiguous

_LOW_BITS = re.compile(r"^add \w+, (x\d+), (#\w+)$|\[(x\d+)(?:, (#\w+))?\]$")
_RELATIVE = re.compile(r"(?:adr|ldr) \w+, (#-?\w+)$")
_MAY_HAVE_ADDRESS = ("adr", "ldr")
# Symbols that a relocation may name instead of a variable: a section, or a section anchor.
_ANCHOR = re.compile(r"\.(?:LANCHOR|L_MergedGlobals|t?bss|t?data|rodata(?!\.str|\.cst))")

PAGE_BYTES = 4096
# To work around a Cortex-A53 erratum, a load or store near a page's end moves to such a stub.
ERRATUM_STUB = re.compile(r"e843419@|__CortexA53843419_")

_ADR = re.compile(r"adr\s+(x\d+), (?:#(-?\w+)|[^<]+)")
# For the same erratum, an adrp at these offsets may become an adr.
_ERRATUM_OFFSETS = (0xFF8, 0xFFC)


class Aarch64Operands(Operands):
    def resolve(self, instructions: Sequence[Instruction]) -> list[str]:
        codes = [
            self._parts(text)[0]
            if "<" in text or "/" in text or ";" in text
            else " ".join(text.split())
            for _, text, _, _ in instructions
        ]
        given = {
            index: value
            for index, each in enumerate(instructions)
            if (each.relocations or codes[index].startswith("adrp"))
            and (value := self._given(index, each, codes[index]))
        }
        addresses = None
        if given or any(code.startswith("mrs") for code in codes):
            starts = [each.address for each in instructions]
            branches = list(map(partial(_branch, starts), instructions, codes))
            addresses = AddressFlow(codes, branches, given, self._references.string_length)
        texts, uses = list(codes), addresses.uses if addresses else {}
        for index, (code, each) in enumerate(zip(codes, instructions, strict=True)):
            self._references.index = index
            if addresses and index in uses:
                texts[index] = self._named(index, addresses)
            elif code.startswith("adrp"):
                texts[index] = f"adrp {code.split()[1]} <page>"
            elif each.relocations or "<" in each.text or code.startswith(_MAY_HAVE_ADDRESS):
                texts[index] = self._with_address(each, code)
        return texts

    def _given(self, index: int, instruction: Instruction, code: str) -> RegisterValue | None:
        for _, kind, symbol, addend in instruction.relocations:
            is_offset = "TLSDESC" in kind or "GOTTPREL" in kind
            is_part = "LO12" in kind or "TPREL_HI12" in kind
            is_anchor = _ANCHOR.match(symbol) and (is_offset or "GOT" not in kind)
            if is_part and (is_anchor or "TLSLE" in kind):
                return RegisterValue(symbol, addend, index, is_relative=is_offset)
        if instruction.relocations or (page := _target(instruction, code)) is None:
            return None
        return RegisterValue("", page, index, is_page=True)

    def _named(self, index: int, addresses: AddressFlow) -> str:
        text, value, width = addresses.uses[index]
        if addresses.is_anchor(index):
            self._references.note_anchor(value)
            return text.replace(REMARK, "").replace(NAME, "<anchor>")
        is_end = index in addresses.compared
        name = self._references.reached(value, width, is_end=is_end)
        ended = (is_end and self._references.end_of_array(value)) or name
        texts = (text.replace(NAME, f"<{each}>") for each in (name, ended))
        return ambiguous(*texts, is_mutual=True)

    def _with_address(self, instruction: Instruction, code: str) -> str:
        if instruction.relocations and code.startswith("blr"):  # A TLS descriptor call.
            return code
        if instruction.relocations and (use := _LOW_BITS.search(code)):
            is_slot = "GOT" in instruction.relocations[0].kind
            name = self._relocations(instruction, None if is_slot else loaded_bytes(code))
            return f"{code[: use.start(2)]}{name}" if use[1] else f"{code[: use.end(3)]}, {name}]"
        if instruction.relocations or BRANCH.match(code):
            return self.resolved(instruction)
        has_address = " <" in instruction.text or _RELATIVE.match(code)
        if not has_address or (address := _target(instruction, code)) is None:
            return code
        name = self._references.data(self._base + address, "", loaded_bytes(code), False)
        return f"{code[: code.rindex(' ')]} <{name}>"


def _branch(starts: list[int], instruction: Instruction, code: str) -> BranchInfo:
    if not code.startswith(("b", "cb", "tb", "ret")):
        return NO_BRANCH
    target = branch_index(starts, instruction, code) if BRANCH.match(code) else None
    callee = instruction.relocations[0].symbol if instruction.relocations else instruction.text
    return branch_of(code, target, callee)


def _target(instruction: Instruction, code: str) -> int | None:
    if relative := _RELATIVE.match(code):
        return instruction.address + int(relative[1][1:], 0)
    return int(target[1], 16) if (target := LAST_NUMBER.search(code)) else None


def undo_rewrites(addresses: list[int], codes: list[str], code_at: Callable[[int], str]) -> None:
    """Restore the instructions that the compiler emitted. Modifies `codes` in place."""
    for index, code in enumerate(codes):
        if code.startswith("b\t") and ERRATUM_STUB.search(code):
            target = LAST_NUMBER.search(" ".join(code.partition(" <")[0].split()))
            codes[index] = (target and code_at(int(target[1], 16))) or code
        elif code.startswith("adr\t") and (adr := _ADR.match(code)):
            address = addresses[index]
            target_address = address + int(adr[2], 0) if adr[2] else int(adr[0].split()[-1], 16)
            page, rest = divmod(target_address, PAGE_BYTES)
            adrp = f"adrp {adr[1]}, {page * PAGE_BYTES:x}"
            is_own = addresses[0] <= target_address <= addresses[-1]
            if not rest and address % PAGE_BYTES in _ERRATUM_OFFSETS:
                codes[index] = adrp
            elif index and codes[index - 1].strip() == "nop" and not is_own:
                # LLD relaxes adrp + add to nop + adr if the data is near and aligned.
                codes[index - 1 : index + 1] = adrp, f"add {adr[1]}, {adr[1]}, #{rest:#x}"
