"""Decodes a file's bytes to text. chardet guesses the encoding if it is not Unicode."""

import codecs
import json
import logging
import mmap
import re
from collections.abc import Callable, Iterator

from triage.lib.errors import InputError
from triage.lib.text import shorten

Bytes = bytes | mmap.mmap
Warn = Callable[[str], object]

_BLOCK_BYTES = 1 << 16
# chardet looks at the start of its input, so we pass it the part where UTF-8 first fails.
_SHORT_HEADER, _SAMPLE_BYTES = 1000, 200_000
# Encodings that spreadsheets and consoles use. More candidates make short files more ambiguous.
_CANDIDATES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
    *("iso8859-2", "koi8-r", "koi8-u", "cp866", "cp850", "mac-roman"),
)
# Python calls these text encodings, but no file is saved in them.
_NOT_FOR_FILES = {"charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"}


def decode(content: bytes, encoding: str | None, warn: Warn) -> str:
    """Decode as Unicode, else as `encoding`, else by a guess that is reported to `warn`."""
    codec = choose_encoding(content, encoding, warn)
    # A guess is based on part of the file and has been warned about, so it need not be strict.
    is_guess = not encoding and codec != unicode_encoding(content)
    return "".join(decode_blocks(content, codec, "replace" if is_guess else "strict"))


def log_warning(text: str) -> None:
    """Log a warning. Pass this as `warn` when there is no user to show it to."""
    logging.getLogger(__name__).warning("%s", text)


def unicode_encoding(content: Bytes) -> str:
    """Return UTF-8, unless a byte order mark or leading zero bytes indicate UTF-16 or UTF-32."""
    return json.detect_encoding(content[:4])


def choose_encoding(content: Bytes, named: str | None, warn: Warn) -> str:
    """Return the file's Unicode encoding if it has one, else `named`, else chardet's guess."""
    named, unicode = named and validate_encoding(named), unicode_encoding(content)
    if unicode != "utf-8" or (misfit := _first_invalid_utf8_offset(content)) is None:
        return unicode
    if named:
        return "utf-8-sig" if named == "utf-8" else named  # Makes `decode` strict.
    import chardet  # Imported late, because it takes 60 ms.

    start = content.rfind(b"\n", 0, misfit) + 1 if misfit > _SHORT_HEADER else 0
    # With a log's colour codes, chardet would call it binary.
    sample = content[start : misfit + _SAMPLE_BYTES].replace(b"\x1b", b"")
    guess = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    warn(
        f"The file is not UTF-8, so it was read as {_display_name(guess or 'cp1252')}. "
        "If its text looks wrong, name its encoding or save it as UTF-8."
    )
    return guess or "cp1252"


def _first_invalid_utf8_offset(content: Bytes) -> int | None:
    """Return the offset of the first invalid byte. Read in blocks to avoid a full copy."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for start in range(0, len(content), _BLOCK_BYTES):
        end = start + _BLOCK_BYTES
        try:
            decoder.decode(content[start:end], final=end >= len(content))
        except UnicodeDecodeError as error:
            return start + error.start
    return None


def decode_blocks(content: Bytes, encoding: str, errors: str = "strict") -> Iterator[str]:
    """Yield the decoded text. Errors never quote the bad line, which may hold a secret."""
    decoder, line = codecs.getincrementaldecoder(encoding)(errors), 1
    for start in range(0, len(content), _BLOCK_BYTES):
        end = start + _BLOCK_BYTES
        try:
            text = decoder.decode(content[start:end], final=end >= len(content))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise InputError(
                f"The file is cut short, or its encoding is not {_display_name(encoding)}: "
                f"line {line:,} does not fit.",
                field="encoding",
            ) from None
        line += text.count("\n")
        yield text


def validate_encoding(name: str) -> str:
    """Validate an encoding name that a user typed, and return Python's name for it."""
    try:
        codec = codecs.lookup(re.sub(r"(?i)^windows-?", "cp", name.strip())).name
        "a".encode(codec)  # Refuses codecs such as base64 and zlib.
    except (LookupError, ValueError):
        codec = None
    if codec is None or codec in _NOT_FOR_FILES:
        raise InputError(
            f"{shorten(name)!r} is not a known text encoding. "
            "Give one such as utf-8, windows-1251 or shift_jis.",
            field="encoding",
        )
    return codec


def _display_name(codec: str) -> str:
    """Return the encoding's common name, which is also valid as user input."""
    return re.sub(r"^CP(?=125)", "Windows-", codec.removesuffix("-sig").upper())
