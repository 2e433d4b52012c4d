"""Turns the bytes of a file into text. chardet guesses the encoding of one that is not Unicode."""

import codecs
import json
import logging
import mmap
import re
from collections.abc import Callable, Iterator
from itertools import islice

from triage.errors import InputError
from triage.text import counted, shortened

Bytes = bytes | mmap.mmap
Warn = Callable[[str], object]

_BLOCK_BYTES = 1 << 16
_SAMPLE_FIELDS = 2000
# What spreadsheets and consoles save. Each further candidate makes short files more ambiguous.
_CANDIDATES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
    *("iso8859-2", "koi8-r", "koi8-u", "cp866", "cp850", "mac-roman"),
)
# Windows-1252 is by far the commonest of them, which chardet does not take into account.
# So it gets a head start, which shrinks as the file has more different letters to judge by.
_WESTERN_WEIGHT = 3
# No candidate has these bytes inside a character.
_SEPARATOR = re.compile(rb'[,;"\x00-\x1f]')
# Signs as in "5 µs ± 2" belong to no language, and chardet would take them for letters.
_LONE_SIGN = re.compile(
    rb"(?<![A-Za-z\x80-\xff])[\x80\x96\xa0\xb0-\xb3\xb5\xd7]++(?<![\x80-\xff]{2})(?![\x80-\xff])"
)
# In UTF-8, a stray byte is most often the "µ" of a tool that writes Windows-1252.
_STRAY_BYTES = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}
# Python calls these text encodings, but no file is saved in them.
_NOT_FOR_FILES = {"charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"}


def decode(content: bytes, encoding: str | None, warn: Warn) -> str:
    """`encoding` is the user's word for a file that is not Unicode. `warn` is told of a guess."""
    codec, errors = choose_encoding(content, encoding, warn)
    if errors == "strict":
        return "".join(decode_blocks(content, codec))
    return content.decode(codec, "surrogateescape").translate(_STRAY_BYTES)


def log_warning(text: str) -> None:
    """The `warn` of a caller that has no user to tell."""
    logging.getLogger(__name__).warning("%s", text)


def unicode_encoding(content: Bytes) -> str:
    """UTF-8, unless a byte order mark or the zeros in the first characters say otherwise."""
    return json.detect_encoding(content[:4])


def choose_encoding(content: Bytes, named: str | None, warn: Warn) -> tuple[str, str]:
    """The codec and its error handler. A large file is never copied whole."""
    named, unicode = named and checked_encoding(named), unicode_encoding(content)
    if unicode in ("utf-16", "utf-32") or (unicode.endswith(("-le", "-be")) and not named):
        return unicode, "strict"
    # chardet cannot be asked this: a single stray byte makes it rule UTF-8 out.
    characters, strays = _count_utf8(content)
    if named and (strays or not characters):
        return "utf-8-sig" if named == "utf-8" else named, "strict"
    if strays > characters and unicode != "utf-8-sig":
        guess = _guess(content)
        warn(
            f"The file is not UTF-8, so it was read as {_label(guess)}. "
            "If its text looks wrong, name its encoding or save it as UTF-8."
        )
        return guess, "strict"
    if strays:
        warn(f"The file was read as UTF-8, but has {counted(strays, 'stray byte')}.")
    elif named and not named.startswith("utf-8"):
        warn(f"The file is valid UTF-8, so it was not read as {_label(named)}.")
    return unicode, "replace" if strays else "strict"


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


def _guess(content: Bytes) -> str:
    import chardet  # Only now, as it takes 60 ms.

    # chardet scores only the first 16 KB, so it gets the fields that tell encodings apart.
    fields = (field for block in _non_ascii_blocks(content) for field in _SEPARATOR.split(block))
    words = (_LONE_SIGN.sub(b" ", field) for field in fields if not field.isascii())
    sample = b" ".join(islice((word for word in words if not word.isascii()), _SAMPLE_FIELDS))
    ranked = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=_CANDIDATES,
        empty_input_encoding="cp1252",
        compat_names=False,
    )
    western = next((each["confidence"] for each in ranked if each["encoding"] == "cp1252"), -1)
    weight = 1 + _WESTERN_WEIGHT / (sum(byte > 0x7F for byte in set(sample)) or 1)
    if western * weight >= ranked[0]["confidence"]:
        return "cp1252"
    return ranked[0]["encoding"] or "latin-1"


def _count_utf8(content: Bytes) -> tuple[int, int]:
    """How many characters beyond ASCII are valid UTF-8, and how many are broken."""
    characters = strays = 0
    for block in _non_ascii_blocks(content):
        try:
            # Counting the bytes that continue a character is near enough here, and much quicker.
            characters += len(block) - len(block.decode())
        except UnicodeDecodeError:
            text = block.decode(errors="ignore")
            characters += len(text) - len(text.encode("ascii", "ignore"))
            strays += len(block.decode(errors="replace")) - len(text)
    return characters, strays


def _non_ascii_blocks(content: Bytes) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        separator = _SEPARATOR.search(content, start + _BLOCK_BYTES)
        block = content[start : separator.end() if separator else None]
        start += len(block)
        if not block.isascii():
            yield block


def _label(codec: str) -> str:
    """The usual name, which `checked_encoding` takes too."""
    return re.sub(r"^CP(?=125)", "Windows-", codec.removesuffix("-sig").upper())
