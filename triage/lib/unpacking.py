"""Reads compressed files and archives from untrusted sources, within size limits."""

import bz2
import errno
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from triage.lib.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Stream = IO[bytes] | io.BufferedIOBase

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")

_CHUNK_BYTES = 1 << 20
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Stream]] = {
    GZIP_MAGIC: lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
}
_ZIP_ENCRYPTED_FLAG = 0x1
_DAMAGE_ERRORS = (
    *(OSError, ValueError, OverflowError, RuntimeError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
)


class LimitError(InputError):
    """A file exceeds a limit, as opposed to being damaged."""


class SizeLimit:
    """A limit on the total bytes read from any number of streams."""

    def __init__(self, max_bytes: int, message: str) -> None:
        self._bytes_left, self._message = max_bytes, message

    def check(self, size: int) -> None:
        """Raise `LimitError` unless `size` more bytes fit."""
        if size > self._bytes_left:
            raise LimitError(self._message)

    def read(self, stream: Stream) -> Iterator[bytes]:
        for chunk in iter_chunks(stream):
            self.check(len(chunk))
            self._bytes_left -= len(chunk)
            yield chunk


def iter_chunks(stream: Stream) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK_BYTES):
        yield chunk


def read_header(file: IO[bytes]) -> bytes:
    """Return enough of the file's start to recognise its format, and rewind it."""
    file.seek(0)
    header = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    return header


def is_tar(header: bytes) -> bool:
    return header[257:262] == b"ustar"


def is_compressed(header: bytes) -> bool:
    """Return whether the file is compressed with gzip, bzip2, XZ or Zstandard."""
    return header.startswith(tuple(_DECOMPRESSORS))


def decompress(file: IO[bytes], limit: SizeLimit) -> Iterator[bytes]:
    """Yield the content of a file for which `is_compressed` is true."""
    header = read_header(file)
    opener = next(opener for magic, opener in _DECOMPRESSORS.items() if header.startswith(magic))
    with opener(file) as stream:
        yield from limit.read(stream)


def gunzip_if_needed(content: bytes, max_bytes: int, noun: str) -> bytes:
    """Return the content, decompressed if it is gzipped. The limit applies before and after."""
    check_size(content, max_bytes, f"The {noun}")
    if content.startswith(GZIP_MAGIC):
        with reporting_damage("gzip file"), gzip.open(io.BytesIO(content)) as stream:
            content = stream.read(max_bytes + 1)
        check_size(content, max_bytes, f"Unpacked, the {noun}")
    return content


def check_size(content: bytes, max_bytes: int, subject: str) -> None:
    if len(content) > max_bytes:
        raise LimitError(f"{subject} is larger than the limit of {max_bytes // 10**6} MB.")


def check_zip_entry(entry: zipfile.ZipInfo) -> None:
    """Raise `InputError` unless the entry can be read a chunk at a time."""
    if entry.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise InputError("The zip archive needs a password; pack it without one.")
    # With other methods, zipfile decompresses a whole block in memory, however large it gets.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The zip archive is packed by an unusual method; use deflate.")


@contextmanager
def open_tar(path: Path) -> Iterator[tarfile.TarFile]:
    """Open an uncompressed tar archive, whose entries the caller must read to the end."""
    with _SmallReadsFile(path) as file, tarfile.open(fileobj=file, mode="r:") as archive:
        yield archive
        # tarfile mistakes a missing or damaged header for the end, which is a block of zeros.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError


@contextmanager
def reporting_damage(noun: str) -> Iterator[None]:
    """Turn the errors that a damaged file causes into an `InputError`."""
    try:
        yield
    except EOFError as error:
        raise InputError(f"The {noun} is cut short.") from error
    except _DAMAGE_ERRORS as error:
        # A full disk is not the file's fault; an offset before its start (EINVAL) is.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(f"The {noun} is damaged or cut short.") from error


class _SmallReadsFile(io.FileIO):
    """Refuses large reads: tarfile loads an extended header whole, whatever size it claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= _CHUNK_BYTES:
            raise tarfile.ReadError
        return super().read(size)
