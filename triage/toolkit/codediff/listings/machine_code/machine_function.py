"""Normalizes the instructions of one function in an objdump listing."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import repeat

from triage.toolkit.codediff.listings.elf.data import REST_END, REST_START
from triage.toolkit.codediff.listings.machine_code.aarch64 import Aarch64Operands, undo_rewrites
from triage.toolkit.codediff.listings.machine_code.image import NOP, ImageFunction, NormalizedCode
from triage.toolkit.codediff.listings.machine_code.objdump_index import RELOCATION
from triage.toolkit.codediff.listings.machine_code.operands import Instruction, Operands, Relocation
from triage.toolkit.codediff.listings.machine_code.references import (
    OWN_PLACE,
    AddressCollector,
    References,
)
from triage.toolkit.codediff.listings.machine_code.x86 import X86Operands
from triage.toolkit.codediff.listings.machine_code.x86_thread_locals import has_thread_locals
from triage.toolkit.codediff.listings.model import (
    INDENT,
    Ambiguous,
    FunctionDigest,
    Number,
    ambiguous,
)
from triage.toolkit.codediff.model import CODE_SIZE, INSTRUCTIONS, Metrics

_PADDING = re.compile(NOP)
_PADDING_LINE = re.compile(rf"\n(?=[ndcxl])(?:{NOP})")
# It starts with a literal, which makes the search fast.
_WHOLE_NUMBER = re.compile(r"0x(?<![-\w]0x)[0-9a-f]{6,8}\b(?!>)")
_REST = re.compile(f"{REST_START}[^{REST_END}]*{REST_END}")
_HEX_DIGITS = "0123456789abcdef"


class MachineFunction(ImageFunction):
    def digest(self) -> FunctionDigest:
        """Fingerprint the whole text at once, which is several times as fast as `lines`."""
        text, size, is_exact = self._measure(self.text())
        self.end = self.address + size
        texts = self.image.layout.texts.findall(text)
        code = "\n".join(["", *texts])
        metrics: Metrics = {CODE_SIZE: size} if is_exact else {}
        metrics[INSTRUCTIONS] = len(texts) - len(_PADDING_LINE.findall(code))
        image = self.image
        is_slow = image.architecture != "x86-64" or image.is_relocatable or image.is_stripped
        if is_slow or has_thread_locals(code):
            return self._digest_from_lines(metrics)
        references = References(self)
        operands = X86Operands(references)
        if (marker := "(%rip)") in code or (marker := "[rip") in code:
            code = "\n".join([operands.fingerprint(t) if marker in t else t for t in texts])
        if image.data and "__tls_get_addr" in code:  # It is called through the GOT.
            return self._digest_from_lines(metrics)
        code = " <".join(map(str.rstrip, code.split(" <"), repeat(_HEX_DIGITS)))
        constants = []

        def as_address(number: re.Match[str]) -> str:
            likely, other = operands.readings(number)
            if image.data:  # Otherwise the masked numbers decide.
                constants.append(likely if likely == number[0] else "")
            return other if likely == number[0] else likely

        if image.absolute:
            code = _WHOLE_NUMBER.sub(as_address, code)
        return FunctionDigest(code, metrics, constants, [number for _, number in references.masked])

    def _digest_from_lines(self, metrics: Metrics) -> FunctionDigest:
        lines, numbers = self._read()
        return FunctionDigest("\n".join(lines), metrics, numbers=[number for _, number in numbers])

    def lines(self) -> list[str]:
        return self._read()[0]

    def numbers(self) -> list[tuple[int, Number]]:
        return self._read()[1]

    def _read(self) -> NormalizedCode:
        """Return lines and numbers, caching the last function, which is often needed twice."""
        key = self.address, self.name
        if not self.image.last_read or self.image.last_read[0] != key:
            self.image.last_read = key, self._normalize()
        lines, numbers = self.image.last_read[1]
        return list(lines), numbers

    def _normalize(self) -> NormalizedCode:
        instructions, references = self._instructions(), References(self)
        texts = _operands(references).resolve(instructions)
        offsets = [self.base + each.address - self.address for each in instructions]
        # A branch to padding counts as a branch to the instruction after it.
        targets = {
            place: bisect_left(offsets, int(place, 16))
            for place in OWN_PLACE.findall("".join(texts))
        }
        labels = {index: f"L{n}" for n, index in enumerate(sorted(set(targets.values())), 1)}

        def finished(text: str) -> str:
            if "\0" in text:
                text = OWN_PLACE.sub(lambda at: labels.get(targets.get(at[1], -1), "L?"), text)
            return INDENT + text.replace(REST_START, "").replace(REST_END, "")

        lines = []
        for index, text in enumerate(texts):
            if index in labels:
                lines.append(f"{labels[index]}:")
            line = finished(text)
            if isinstance(text, Ambiguous):
                line = ambiguous(line, finished(text.alternative), is_mutual=text.is_mutual)
            if REST_START in text and not isinstance(line, Ambiguous):
                line = ambiguous(line, finished(_REST.sub("", text)))
            lines.append(line)
        labelled = sorted(labels)
        numbers = [(i + bisect_right(labelled, i), number) for i, number in references.masked]
        return lines, numbers

    def references(self) -> set[int]:
        collector = AddressCollector(self)
        _operands(collector).resolve(self._instructions())
        return collector.addresses

    def _instructions(self) -> list[Instruction]:
        text, size, is_exact = self._measure(self.text())
        found = RELOCATION.findall(text) if ": R_" in text or self.image.is_relocatable else []
        rows = self.image.layout.instructions.findall(RELOCATION.sub("", text) if found else text)
        addresses = [int(address, 16) for address, _ in rows]
        relocations: dict[int, tuple[Relocation, ...]] = defaultdict(tuple)
        for place, kind, symbol, addend in found if self.image.is_relocatable else ():
            relocation = Relocation(int(place, 16), kind, symbol, _signed(addend))
            relocations[bisect_right(addresses, relocation.address) - 1] += (relocation,)
        ends = [*addresses[1:], self._span.address + size if is_exact else 0]
        codes = [code for _, code in rows]
        if self.architecture == "aarch64" and not self.image.is_relocatable:
            undo_rewrites(addresses, codes, self._code_at)
        return [
            Instruction(addresses[index], code, ends[index], relocations.get(index, ()))
            for index, code in enumerate(codes)
            if not _PADDING.match(code)
        ]

    def _code_at(self, address: int) -> str:
        stub = self.image.function_at(address)
        rows = self.image.layout.instructions.findall(stub.text()) if stub else []
        return next((str(code) for start, code in rows if int(start, 16) == address), "")


def _operands(references: References) -> Operands:
    if references.image.is_x86:
        return X86Operands(references)
    is_aarch64 = references.image.architecture == "aarch64"
    return Aarch64Operands(references) if is_aarch64 else Operands(references)


def _signed(addend: str) -> int:
    number = int(addend or "0", 16)
    return number - (1 << 64) if number >= 1 << 63 else number
