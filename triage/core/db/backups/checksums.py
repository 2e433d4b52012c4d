"""The checksum of a backup: a CRC-32 of the whole file, kept in SQLite's `user_version`.

The file stays a plain SQLite database, which the earlier release can restore too. That release
left the field at zero (format 1), so zero stands for no checksum.
"""

import zlib
from pathlib import Path

_FIELD = slice(60, 64)
_NO_CHECKSUM = bytes(4)
_CHUNK_BYTES = 1 << 20


def add_checksum(file: Path) -> None:
    """Write the checksum into the file. No connection to it may be open."""
    checksum = _compute_checksum(file)
    with file.open("r+b") as stream:
        stream.seek(_FIELD.start)
        stream.write(checksum)


def has_checksum(file: Path) -> bool:
    return _read_checksum(file) != _NO_CHECKSUM


def matches_checksum(file: Path) -> bool:
    return _read_checksum(file) == _compute_checksum(file)


def _read_checksum(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_FIELD.stop)[_FIELD]


def _compute_checksum(file: Path) -> bytes:
    with file.open("rb") as stream:
        crc = zlib.crc32(stream.read(_FIELD.stop)[: _FIELD.start])
        while chunk := stream.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
    return (crc or 1).to_bytes(4)
