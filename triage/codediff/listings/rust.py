"""The constants of Rust's compiler, whose strings have a length and no NUL at their end."""

import re

_FILE_ENDINGS = (b".rs", b"<anon>")
# The paths of Rust's own library hold the compiler's commit.
_COMMIT = re.compile(r"(?<=^/rustc/)[0-9a-f]{40}/")
_PLACEHOLDER = 0xC0
_LONGEST_PIECE = 0x7F


def panic_location(file: bytes) -> str | None:
    """A panic's location is a file, a line and a column. Only the file is compared."""
    if not file.endswith(_FILE_ENDINGS):
        return None
    return f"location in {_COMMIT.sub('', file.decode(errors='backslashreplace'))!r}"


def format_string(template: bytes) -> bytes | None:
    """Of what format_args! compiles to: pieces of text after their lengths, and placeholders."""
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
