"""Computes the bytes and the layout of data directives in assembly."""

import re
from collections.abc import Iterable, Iterator

from triage.toolkit.codediff.listings.elf.variables import Variable

_STRING = re.compile(r'\.(?:(asci)i|asciz|string) "(.*)"')
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))")
_LETTERS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_ZEROS = re.compile(r"\.(?:zero|space|skip) (\d{1,12})")
_ALIGNMENT = re.compile(r"\.(?:p2)?align (\d\d?)\b")
# Widths on AArch64, the only architecture whose layout we need.
_WIDTHS = {"byte": 1, "hword": 2, "short": 2, "2byte": 2, "word": 4, "long": 4, "4byte": 4}
_WIDTHS |= {"xword": 8, "dword": 8, "quad": 8, "8byte": 8, "float": 4, "double": 8}


def string_bytes(statements: Iterable[str]) -> bytes | None:
    """Return the bytes of string directives and trailing zeros, or None for other data."""
    parts = []
    for text in statements:
        if string := _STRING.fullmatch(text):
            parts.append(_ESCAPE.sub(_unescape, string[2].encode()) + b"\0" * (not string[1]))
        elif parts and (zeros := _ZEROS.match(text)):
            parts.append(b"\0" * min(int(zeros[1]), 16))
        else:
            return None
    return b"".join(parts) if parts else None


def _unescape(escape: re.Match[bytes]) -> bytes:
    if escape[3]:
        return _LETTERS.get(escape[3], escape[3])
    return bytes([int(escape[1], 8) & 0xFF if escape[1] else int(escape[2], 16)])


def lay_out(statements: Iterable[str]) -> Iterator[Variable]:
    """Yield each label of a section, with its offset and the size up to the next label."""
    offset, names, start = 0, list[str](), 0
    for text in (*statements, ":"):
        if not text.endswith(":"):
            offset += _size(text, offset)
            continue
        if offset > start or text == ":":
            yield from (Variable(start, offset - start, name) for name in names)
            names = []
        start = offset
        names.append(text[:-1])


def _size(text: str, offset: int) -> int:
    if zeros := _ZEROS.match(text):
        return int(zeros[1])
    if alignment := _ALIGNMENT.match(text):
        return -offset % (1 << int(alignment[1]))
    if (string := string_bytes([text])) is not None:
        return len(string)
    return _WIDTHS.get(text[1:].partition(" ")[0], 0) * (text.count(",") + 1)
