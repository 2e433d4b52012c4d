"""Masks the numbers in .NET code that differ between runs: the stack cookie, and addresses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from triage.toolkit.codediff.listings.model import INDENT, Number, NumberKind

_NUMBER = r"-?(?:0x[0-9A-Fa-f]+|\d+)"
_LOAD = re.compile(rf"{INDENT}mov([zn]?) (\w+), #?({_NUMBER})(?: LSL #(\d+))?( ;.*)?")
_NEXT_PART = re.compile(rf"{INDENT}movk (\w+), #?({_NUMBER})(?: LSL #(\d+))?( ;.*)?")
_FRAME = r"(?:\w+ ptr )?\[(?:[re][bs]p|fp|sp)\b[^\]]*\]"
_COMPARISON = re.compile(rf"{INDENT}cmp ({_FRAME}), (\w+|{_NUMBER})(?: ;.*)?")
_FRAME_LOAD = re.compile(rf"{INDENT}ldr \w+, ({_FRAME})")
_STORE = re.compile(rf"{INDENT}(?:mov ({_FRAME}), (\w+|{_NUMBER})|str (\w+), ({_FRAME}))(?: ;.*)?")
_FAILURE = "CORINFO_HELP_FAIL_FAST"
_COOKIE = "<stack cookie>"
# Between the comparison and the call: a branch, and at most the loading of the helper's address.
_FAILURE_LINES = 7
# A smaller number counts as the cookie only in the stack slot that the method checks.
_LEAST_SURE_COOKIE = 1 << 12

_RELOCATED = re.compile(r"(?<=reloc )0x[0-9A-Fa-f]+")
_LARGE = re.compile(r"0x[0-9A-F]{9,12}\b")
_NAMING_COMMENT = re.compile(r" ; ['\"A-Za-z<]")
_ADDRESSES = range(1 << 32, 1 << 48)
_ARITHMETIC = re.compile(r"[xe]?or|and|te?st|[isu]?(?:mul|div)|madd|s[ah][lr]|ls[lr]|asr|bt|v?movq")
_RETURNS_NUMBER = re.compile(r"\):(?:u?long|double)\b")
_LOOK_AHEAD_LINES = 8


class _Load(NamedTuple):
    """The instructions that put a number into a register. On ARM there are several."""

    start: int
    stop: int
    register: str
    number: int
    comment: str


def _loads(code: list[str]) -> Iterator[_Load]:
    for start, line in enumerate(code):
        if not line.startswith(f"{INDENT}mov") or not (first := _LOAD.fullmatch(line)):
            continue
        number, stop, comment = _value(first[3]) << int(first[4] or 0), start + 1, first[5]
        number = ~number % (1 << 64) if first[1] == "n" else number
        while stop < len(code) and (part := _NEXT_PART.fullmatch(code[stop])):
            if part[1] != first[2]:
                break
            shift = int(part[3] or 0)
            number = number & ~(0xFFFF << shift) | _value(part[2]) << shift
            stop, comment = stop + 1, comment or part[4]
        yield _Load(start, stop, first[2], number, comment or "")


def _value(text: str) -> int:
    return int(text, 16 if "x" in text else 10)


class Cookies:
    """The known stack cookies. A method stores one on entry and checks it at each exit."""

    def __init__(self) -> None:
        self._values: set[int] = set()

    def learn(self, code: list[str]) -> None:
        self._values |= {number for *_, number in _checks(code)}

    def masked(self, code: list[str]) -> list[str]:
        """Mask the cookie, and drop the instructions that load it, as their number varies."""
        if not self._values:
            return code
        checks = list(_checks(code))
        places = {place for _, _, place, _ in checks}
        edits = [(index, load) for index, load, _, _ in checks]
        loads = {load.stop: load for load in _loads(code)}
        for index, line in enumerate(code):
            if not (store := _STORE.fullmatch(line)):
                continue
            load, number = _operand(store[2] or store[3], loads.get(index))
            is_sure = (store[1] or store[4]) in places or (number or 0) >= _LEAST_SURE_COOKIE
            if number in self._values and is_sure and (not checks or index < checks[0][0]):
                edits.append((index, load))
                break
        lines = list(code)
        for index, load in edits:
            lines[index] = _with_cookie(lines[index], load)
            if load:
                lines[load.start : load.stop] = [""] * (load.stop - load.start)
        return [line for line in lines if line]


def _checks(code: list[str]) -> Iterator[tuple[int, _Load | None, str, int]]:
    """Yield each cookie check's line index, load instructions, stack slot and value."""
    failures = [index for index, line in enumerate(code) if _FAILURE in line]
    loads = {load.stop: load for load in _loads(code)} if failures else {}
    for failure in failures:
        before = range(failure - 1, max(failure - _FAILURE_LINES, 0) - 1, -1)
        index = next((i for i in before if code[i].startswith(f"{INDENT}cmp ")), 0)
        if compared := _COMPARISON.fullmatch(code[index]):
            load, number = _operand(compared[2], loads.get(index))
            if number is not None:
                yield index, load, compared[1], number
        elif (read := _FRAME_LOAD.match(code[index - 1])) and (load := loads.get(index - 1)):
            yield index, load, read[1], load.number


def _operand(text: str, load: _Load | None) -> tuple[_Load | None, int | None]:
    if re.fullmatch(_NUMBER, text):
        return None, _value(text)
    return (load, load.number) if load and load.register == text else (None, None)


def _with_cookie(line: str, load: _Load | None) -> str:
    if load:
        return re.sub(rf"\b{load.register}\b", _COOKIE, line, count=1)
    return re.sub(rf"(?<=\], ){_NUMBER}", _COOKIE, line)


def mask_addresses(code: list[str], method: str) -> tuple[list[str], list[tuple[int, Number]]]:
    """Return the lines with addresses masked, and by line those that no comment names."""
    lines: list[str] = []
    numbers = []
    loads = {load.start: load for load in _loads(code) if load.number in _ADDRESSES}
    index = 0
    while index < len(code):
        line, found = code[index], []
        if (load := loads.get(index)) and (kind := _kind(code, load, method)):
            line, index = f"{INDENT}mov {load.register}, <handle>{load.comment}", load.stop - 1
            found = [] if _NAMING_COMMENT.match(load.comment) else [Number(kind, "", load.number)]
        elif "0x" in line and not load and line.startswith(INDENT):
            line, found = _mask_operand(line)
        numbers += [(len(lines), number) for number in found]
        lines.append(line)
        index += 1
    return lines, numbers


def _mask_operand(line: str) -> tuple[str, list[Number]]:
    """Mask an address that is in brackets, is relocated, or is named by a comment."""
    code, separator, comment = line.partition(" ;")
    is_named = bool(_NAMING_COMMENT.match(separator + comment))
    found = _RELOCATED.search(code) or _LARGE.search(code)
    if not found or not (is_named or found.re is _RELOCATED or code.endswith(f"{found[0]}]")):
        return line, []
    numbers = [] if is_named else [Number(NumberKind.ADDRESS, "", int(found[0], 16))]
    return f"{code[: found.start()]}<handle>{line[found.end() :]}", numbers


def _kind(code: list[str], load: _Load, method: str) -> NumberKind | None:
    """Classify a loaded number by the register's next use. Return None for a constant."""
    if _NAMING_COMMENT.match(load.comment):
        return NumberKind.ADDRESS
    if (load.number ^ load.number >> 1).bit_count() <= 2:  # A mask or a limit.
        return None
    register = re.compile(rf"\b{load.register}\b")
    for line in code[load.stop : load.stop + _LOOK_AHEAD_LINES]:
        text = line.strip()
        if register.search(text):
            is_called = text.startswith(("call", "bl", "br", "jmp", "tail"))
            if is_called or register.search(text.partition("[")[2]):
                return NumberKind.ADDRESS
            return None if _ARITHMETIC.match(text) else NumberKind.HANDLE
        if text.startswith(("call", "bl ", "blr")):
            is_helper = "CORINFO_HELP" in text and "HELP_L" not in text
            return NumberKind.ADDRESS if is_helper else NumberKind.HANDLE
        if text.startswith("ret") and load.register in ("rax", "x0"):
            return None if _RETURNS_NUMBER.search(method) else NumberKind.HANDLE
    return NumberKind.HANDLE
