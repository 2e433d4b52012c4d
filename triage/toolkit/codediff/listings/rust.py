"""Decodes Rust's panic locations and format strings."""

import re

_FILE_ENDINGS = (b".rs", b"<anon>")
# The paths of Rust's own library hold the compiler's commit.
_COMMIT = re.compile(r"(?<=^/rustc/)[0-9a-f]{40}/")
_PLACEHOLDER = 0xC0
_LONGEST_PIECE = 0x7F


def panic_location(file: bytes) -> str | None:
    """Describe a panic location by its file alone. The line and column are not compared."""
    if not file.endswith(_FILE_ENDINGS):
        return None
    return f"location in {_COMMIT.sub('', file.decode(errors='backslashreplace'))!r}"


def format_string(template: bytes) -> bytes | None:
    """Decode a compiled format_args! template: length-prefixed text, and placeholders."""
    parts, done = [], 0
    while done < len(template):
        length, done = template[done], done + 1
        if length == _PLACEHOLDER:
            parts.append(b"{}")
        elif length <= min(_LONGEST_PIECE, len(template) - done):
            parts.append(template[done : done + length].replace(b"{", b"{{"))
            done += length
        else:
            return None
    return b"".join(parts) if b"{}" in parts else None
