"""Replaces the addresses in x86 instructions with names, in AT&T and Intel syntax."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial

from triage.toolkit.codediff.listings.flow import NAME
from triage.toolkit.codediff.listings.machine_code.operands import (
    LAST_NUMBER,
    Instruction,
    Operands,
    branch_index,
)
from triage.toolkit.codediff.listings.machine_code.x86_thread_locals import (
    OffsetFlow,
    X86Step,
    branch_of,
    has_thread_locals,
)
from triage.toolkit.codediff.listings.model import NumberKind, ambiguous

_UNFILLED = "set by the linker"
_X86_BRANCH = re.compile(
    r"((?:\S+ )*?(?:j[a-z]+|call[lq]?|loop[a-z]*|xbegin)(?:,p[nt])? )(?:0x)?([0-9a-f]+)"
)
_RIP = re.compile(r"(?:-?\w+)?(?=\(%rip\))|(?<=\[rip)(?: ?[-+] ?\w+)?(?=\])")
_RIP_COMMENT = re.compile(r"([^#]*[^# ]|) +# (?:0x)?([0-9a-f]+) <(.*)>")
_DISTANCE = "-0123456789abcdefx"
_NUMBER = re.compile(r"(?<![-\w])(?:0x[0-9a-f]{6,8}|[1-9]\d{6,9})\b")
# Their immediates are never addresses.
_ARITHMETIC = ("and", "or", "xor", "test", "imul")
# On x86-64, a pointer is neither computed nor stored in 32 bits, but for a move into a register.
_NARROW_REGISTER = r"(?:e[a-d]x|e[sd]i|ebp|r\d+d)"
_NARROW = re.compile(
    rf"(?:(?:add|sub|cmp|adc|sbb|lea)l?\s.*, ?%{_NARROW_REGISTER}$|(?:add|sub|cmp|adc|sbb)l\s"
    rf"|movl\s+\$\w+, ?[^% ]|(?:add|sub|cmp|adc|sbb|lea)\s+{_NARROW_REGISTER},"
    r"|(?:add|sub|cmp|adc|sbb|mov)\s+(?i:dword ptr))"
)
_BASE_REGISTER = re.compile(r"\w{7}\(%(?!rip)|\[r(?!ip)\w+(?: ?\+ ?[\w*]+)?? ?\+ ?\w{7}")
_PC_RELATIVE = re.compile(r"PC|PLT|GOTTP|TLS[GL]D$")
_NOT_AN_INTEGER = re.compile(r"lea|f|.*[xyz]mm|cvt")
_WORD_WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tbyte": 10, "xword": 10}
_WORD_WIDTHS |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}
_INTEL_WIDTH = re.compile(rf"({'|'.join(_WORD_WIDTHS)}) (?:ptr|bcst)", re.IGNORECASE)
# The first matching pattern gives the number of bytes that an AT&T instruction loads.
_ATT_WIDTHS = [
    (re.compile(pattern), width)
    for pattern, width in [
        (r"lea|v?p(?:mov[sz]x|insr)|v?(?:insert|broadcast[fi])|v?cvt(?!t?s[sd]2)|.*\{1to", None),
        (r"mov[sz]b|vpbroadcastb|(?:mov|cmp|test)b |.*%(?:[a-d]l|[sd]il|r\d+b)$", 1),
        (r"mov[sz]w|vpbroadcastw|(?:mov|cmp|test)w |.*%(?:[a-d]x|[sd]i|r\d+w)$", 2),
        (r"v?cvtt?sd2|vpbroadcastq|v?mov(?:q|ddup|[lh]p[sd]) .*xmm|f[a-z]+l ", 8),
        (r"v?cvtt?ss2|vpbroadcastd|v?movd |movslq|(?!v?p)\w+ss |f[a-z]+s ", 4),
        (r"(?!v?p)\w+sd ", 8),
        (r"fldt", 10),
        (r".*%zmm", 64),
        (r".*%ymm", 32),
        (r".*%xmm", 16),
        (r".*%(?:e\w\w|r\d+d)\b|(?:mov|cmp|test)l ", 4),
        (r".*%r(?!ip)|(?:mov|cmp|test)q |push|call|jmp", 8),
    ]
]


class X86Operands(Operands):
    def resolve(self, instructions: Sequence[Instruction]) -> list[str]:
        texts = super().resolve(instructions)
        if not self._references.image.is_relocatable and has_thread_locals("\n".join(texts)):
            self._name_thread_locals(instructions, texts)
        return texts

    def _name_thread_locals(self, instructions: Sequence[Instruction], texts: list[str]) -> None:
        starts, steps, branches = [each.address for each in instructions], [], []
        for instruction, text in zip(instructions, texts, strict=True):
            is_plain = "<" not in text and "\0" not in text and "#" not in instruction.text
            code, comment, _ = (str(text), "", "") if is_plain else self._parts(instruction.text)
            target = LAST_NUMBER.search(f" {comment}") if "rip" in code else None
            length = instruction.end - instruction.address
            address = target and int(target[1], 16)
            steps.append(X86Step(code, length, address, "_tls_get_addr" in text))
            branches.append(branch_of(code, partial(branch_index, starts, instruction, code)))
        offsets = OffsetFlow(steps, branches)
        for index, (text, value, _) in sorted(offsets.uses.items()):
            self._references.index = index
            texts[index] = text.replace(NAME, f"<{self._references.reached(value)}>")
        for index in offsets.lookups:
            texts[index] = re.sub("<.*>", "<thread-locals>", texts[index])

    def resolved(self, instruction: Instruction) -> str:
        text = instruction.text
        has_address = instruction.relocations or "#" in text or "<" in text or "0x" in text
        if not (has_address or self._references.image.absolute):
            return " ".join(text.split())
        code, comment, annotation = self._parts(text)
        if instruction.relocations:
            return self._relocated(code, instruction)
        if branch := _X86_BRANCH.fullmatch(code):
            if self._is_unfilled(instruction, int(branch[2], 16)):
                return f"{branch[1]}<{_UNFILLED}>"
            return branch[1] + self._references.branch(self._base + int(branch[2], 16), annotation)
        if "rip" in code and (target := LAST_NUMBER.search(f" {comment}")):
            if self._is_unfilled(instruction, int(target[1], 16)):
                return _with_rip_target(code, _UNFILLED)
            address = self._base + int(target[1], 16)
            is_variable = not _NOT_AN_INTEGER.match(code)
            name = self._references.data(address, annotation, self._width(code), is_variable)
            code = _with_rip_target(code, "\1")
            return self._with_numbers(code, name, self._array_end(code, address))
        return self._with_numbers(code, "", None)

    def fingerprint(self, text: str) -> str:
        """Normalize a line with a %rip-relative operand. This is fast without ELF data."""
        code, _, comment = text.partition("(%rip)")
        if not self._references.image.data and (found := _RIP_COMMENT.fullmatch(comment)):
            is_variable = not _NOT_AN_INTEGER.match(code + found[1])
            name = self._references.data(int(found[2], 16), found[3], None, is_variable)
            return f"{code.rstrip(_DISTANCE)}:<{name}>{found[1]}"
        return self.resolved(Instruction(0, text)).replace(" <", "<")

    def _is_unfilled(self, instruction: Instruction, target: int) -> bool:
        """Return whether the target is a zero offset that the linker has yet to fill in."""
        image, length = self._references.image, target - instruction.address
        is_next = target == instruction.end if instruction.end else length in (5, 6)
        return image.is_relocatable and not image.data and is_next and length >= 5

    def _array_end(self, code: str, address: int) -> str | None:
        data = self._references.image.data
        return data.objects.ending_at(address) if data and "lea" in code else None

    def readings(self, number: re.Match[str]) -> tuple[str, str]:
        """Return the likelier and the alternative text for a number that may be an address."""
        text, (first, last) = number.string, number.span()
        start, stop = text.rfind("\n", 0, first) + 1, text.find("\n", last)
        before, after = text[start:first], text[last : stop if stop > 0 else None]
        is_wide = self._references.image.architecture == "x86-64"
        kind, is_loaded = _use_of_number(before, after, is_wide)
        if not kind:
            return number[0], number[0]
        width = self._width(before + number[0] + after) if is_loaded else None
        return self._references.number(number[0], width, kind)

    def _with_numbers(self, code: str, name: str, other_name: str | None) -> str:
        likely = other = code
        is_mutual = False
        if self._references.image.absolute and (numbers := list(_NUMBER.finditer(code))):
            found = {number.start(): self.readings(number) for number in numbers}
            likely = _NUMBER.sub(lambda number: found[number.start()][0], code)
            other = _NUMBER.sub(lambda number: found[number.start()][1], code)
            is_mutual = other.count("<") > likely.count("<")
        likely, other = likely.replace("\1", name), other.replace("\1", other_name or name)
        return ambiguous(likely, other, is_mutual=is_mutual)

    def _relocated(self, code: str, instruction: Instruction) -> str:
        remarks, other_code = [], None
        for address, kind, symbol, addend in instruction.relocations:
            is_relative = bool(_PC_RELATIVE.search(kind))
            branch = _X86_BRANCH.fullmatch(code)
            if kind.startswith("R_386"):
                code, addend = self._implicit_addend(code, address, symbol, branch)
            elif is_relative:
                addend += instruction.end - address if instruction.end else 4
            is_rip = is_relative and "rip" in code
            width = self._width(code) if is_rip and "GOT" not in kind else None
            name = self._references.relocated(symbol, addend, width)
            if branch:
                code = branch[1] + (name if name.startswith("\0") else f"<{name}>")
            elif is_rip:
                other_name = self._relocated_array_end(code, symbol, addend)
                other_code = other_name and _with_rip_target(code, other_name)
                code = _with_rip_target(code, f"{name}@GOT" if "GOT" in kind else name)
            else:
                remarks.append(f" # <{name}>")
        return ambiguous(code + "".join(remarks), (other_code or code) + "".join(remarks))

    def _relocated_array_end(self, code: str, symbol: str, addend: int) -> str | None:
        data = self._references.image.data
        start = data.address_of(symbol) if data else None
        return None if start is None else self._array_end(code, start + addend)

    def _implicit_addend(
        self, code: str, address: int, symbol: str, branch: re.Match[str] | None
    ) -> tuple[str, int]:
        """Extract the addend, which i386 stores in the instruction."""
        if branch:
            return code, int(branch[2], 16) - address + 4
        data = self._references.image.data
        if not data or not symbol.startswith("."):
            return code, 0
        addend = data.elf.number(self._base + address, 4)
        return re.sub(rf"\b{addend:#x}\b", "0x0", code, count=1), addend

    def _width(self, code: str) -> int | None:
        if not self._references.image.data:
            return None
        if "%" not in code:
            stated = _INTEL_WIDTH.search(code)
            return _WORD_WIDTHS[stated[1].lower()] if stated else None
        return next((width for pattern, width in _ATT_WIDTHS if pattern.match(code)), None)


@lru_cache(1 << 14)
def _use_of_number(before: str, after: str, is_wide: bool) -> tuple[NumberKind | None, bool]:
    """Return a number's kind, judged by the text around it, and whether it is loaded from."""
    is_immediate = before.endswith(("$", ",", ", ")) and not after.startswith("(")
    if is_immediate and before.startswith(_ARITHMETIC):
        return None, False
    line = f"{before}0x400000{after}".partition(" #")[0].rstrip()
    if not (is_immediate or before.startswith("lea") or _BASE_REGISTER.search(line)):
        return NumberKind.ADDRESS, not (after.startswith("(") or before.rstrip().endswith("+"))
    return NumberKind.CONSTANT if is_wide and _NARROW.match(line) else NumberKind.IMMEDIATE, False


def _with_rip_target(code: str, name: str) -> str:
    return _RIP.sub(lambda _: f"+<{name}>" if "[rip" in code else f"<{name}>", code, count=1)
