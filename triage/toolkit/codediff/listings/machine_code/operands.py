"""Replaces addresses in instructions with names: the part that all architectures share."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from triage.toolkit.codediff.listings.machine_code.references import References

LAST_NUMBER = re.compile(r"(?<=[ ,])(?:0x)?([0-9a-f]+)$")


class Relocation(NamedTuple):
    address: int
    kind: str
    symbol: str
    addend: int


class Instruction(NamedTuple):
    address: int
    text: str
    # The address of the next instruction.
    end: int = 0
    relocations: tuple[Relocation, ...] = ()


def branch_index(starts: Sequence[int], instruction: Instruction, code: str) -> int | None:
    """Return the index of the branch's target, given the function's instruction addresses."""
    if instruction.relocations or not (target := LAST_NUMBER.search(code)):
        return None
    address = int(target[1], 16)
    return bisect_left(starts, address) if starts[0] <= address <= starts[-1] else None


class Operands:
    """Names the addresses that objdump annotates, and relocations, on any architecture."""

    _COMMENT = re.compile(r"\s(?://|[#;@] )")

    def __init__(self, references: References) -> None:
        self._references = references
        self._base = references.function.base

    def resolve(self, instructions: Sequence[Instruction]) -> list[str]:
        texts = []
        for index, instruction in enumerate(instructions):
            self._references.index = index
            texts.append(self.resolved(instruction))
        return texts

    def resolved(self, instruction: Instruction) -> str:
        code, comment, annotation = self._parts(instruction.text)
        if instruction.relocations:
            code = LAST_NUMBER.sub("", code) if annotation and not comment else code
            return f"{code.rstrip()} {self._relocations(instruction, None)}"
        if annotation and not comment and (target := LAST_NUMBER.search(code)):
            address = self._base + int(target[1], 16)
            return code[: target.start()] + self._references.branch(address, annotation)
        return code

    def _parts(self, text: str) -> tuple[str, str, str]:
        """Split an instruction into its code, its comment, and the symbol in <>."""
        text, _, annotation = text.partition(" <")
        code, *comment = self._COMMENT.split(text, 1)
        return " ".join(code.split()), "".join(comment).strip(), annotation.rpartition(">")[0]

    def _relocations(self, instruction: Instruction, width: int | None) -> str:
        names = (
            self._references.relocated(each.symbol, each.addend, width)
            for each in instruction.relocations
        )
        return " ".join(f"<{name}>" for name in names)
