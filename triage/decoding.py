"""Turns the bytes of a file into text. chardet guesses the encoding of one that is not Unicode."""

import codecs
import json
import logging
import mmap
import re
from collections.abc import Callable, Iterator

from triage.errors import InputError
from triage.text import shortened

Bytes = bytes | mmap.mmap
Warn = Callable[[str], object]

_BLOCK_BYTES = 1 << 16
# chardet judges by the start of what it is given, so it gets the part where UTF-8 first fails.
_SHORT_HEADER, _SAMPLE_BYTES = 1000, 200_000
# What spreadsheets and consoles save. Each further candidate makes short files more ambiguous.
_CANDIDATES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
    *("iso8859-2", "koi8-r", "koi8-u", "cp866", "cp850", "mac-roman"),
)
# Python calls these text encodings, but no file is saved in them.
_NOT_FOR_FILES = {"charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"}


def decode(content: bytes, encoding: str | None, warn: Warn) -> str:
    """`encoding` is the user's word for a file that is not Unicode. `warn` is told of a guess."""
    codec = choose_encoding(content, encoding, warn)
    # A guess has had its warning, and covers only a part of the file.
    is_guess = not encoding and codec != unicode_encoding(content)
    return "".join(decode_blocks(content, codec, "replace" if is_guess else "strict"))


def log_warning(text: str) -> None:
    """The `warn` of a caller that has no user to tell."""
    logging.getLogger(__name__).warning("%s", text)


def unicode_encoding(content: Bytes) -> str:
    """UTF-8, unless a byte order mark or the zeros in the first characters say otherwise."""
    return json.detect_encoding(content[:4])


def choose_encoding(content: Bytes, named: str | None, warn: Warn) -> str:
    """Unicode if the file is that, else the named encoding, else chardet's guess."""
    named, unicode = named and checked_encoding(named), unicode_encoding(content)
    if unicode != "utf-8" or (misfit := _first_byte_outside_utf8(content)) is None:
        return unicode
    if named:
        return "utf-8-sig" if named == "utf-8" else named  # So that it is checked.
    import chardet  # Only now, as it takes 60 ms.

    start = content.rfind(b"\n", 0, misfit) + 1 if misfit > _SHORT_HEADER else 0
    # With a log's colour codes, chardet would call it binary.
    sample = content[start : misfit + _SAMPLE_BYTES].replace(b"\x1b", b"")
    guess = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    warn(
        f"The file is not UTF-8, so it was read as {_label(guess or 'cp1252')}. "
        "If its text looks wrong, name its encoding or save it as UTF-8."
    )
    return guess or "cp1252"


def _first_byte_outside_utf8(content: Bytes) -> int | None:
    """In blocks, so that a large file is never copied whole."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for start in range(0, len(content), _BLOCK_BYTES):
        end = start + _BLOCK_BYTES
        try:
            decoder.decode(content[start:end], final=end >= len(content))
        except UnicodeDecodeError as error:
            return start + error.start
    return None


def decode_blocks(content: Bytes, encoding: str, errors: str = "strict") -> Iterator[str]:
    """An error names the line and never quotes it, since it may hold a secret."""
    decoder, line = codecs.getincrementaldecoder(encoding)(errors), 1
    for start in range(0, len(content), _BLOCK_BYTES):
        end = start + _BLOCK_BYTES
        try:
            text = decoder.decode(content[start:end], final=end >= len(content))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise InputError(
                f"The file is cut short, or its encoding is not {_label(encoding)}: "
                f"line {line:,} does not fit.",
                field="encoding",
            ) from None
        line += text.count("\n")
        yield text


def checked_encoding(name: str) -> str:
    """Python's name for the text encoding that a user typed."""
    try:
        codec = codecs.lookup(re.sub(r"(?i)^windows-?", "cp", name.strip())).name
        "a".encode(codec)  # Refuses codecs such as base64 and zlib.
    except (LookupError, ValueError):
        codec = None
    if codec is None or codec in _NOT_FOR_FILES:
        raise InputError(
            f"{shortened(name)!r} is not a text encoding that we know. "
            "Give one such as utf-8, windows-1251 or shift_jis.",
            field="encoding",
        )
    return codec


def _label(codec: str) -> str:
    """The usual name, which `checked_encoding` takes too."""
    return re.sub(r"^CP(?=125)", "Windows-", codec.removesuffix("-sig").upper())
