"""From a file as it was attached to the contents that may be profiles."""

import codecs
import errno
import gzip
import mmap
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple, Protocol

from triage.lib.decoding import unicode_encoding
from triage.lib.errors import InputError
from triage.toolkit.profiles import limits

CHUNK_BYTES = 1024 * 1024
GZIP = b"\x1f\x8b"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED = 0x1
_ASCII = re.compile(r"[ -~\r\n]{2}")


class LimitError(InputError):
    """Ends the search of an archive too."""


class Content(NamedTuple):
    data: bytes | mmap.mmap
    # Its name in an archive that holds other files too.
    chosen: str = ""
    # Its first bytes told its encoding, and `data` is a copy in UTF-8.
    is_converted: bool = False


class _Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Unpacker:
    """Keeps one file within the limits, however it is packed."""

    def __init__(self, size: int) -> None:
        if size > limits.MAX_FILE_BYTES:
            raise LimitError(f"The file is larger than {limits.MAX_FILE_BYTES // 10**6:,} MB.")
        self._plausible = max(size * limits.MAX_EXPANSION, limits.FREE_EXPANSION_BYTES)
        self._unpacked = 0

    def contents(self, file: IO[bytes], depth: int = 0) -> Generator[Content | InputError]:
        """The largest first. What is wrong with one file of an archive is given in its place."""
        file.seek(0)
        start = file.read(4)
        file.seek(0)
        if not start.startswith((GZIP, *ZIP)):
            yield _as_utf8(file, start)
        elif depth == limits.MAX_PACKINGS:
            raise InputError(f"The file is packed more than {limits.MAX_PACKINGS} times over.")
        elif start.startswith(GZIP):
            with _damage("gzip file"), gzip.open(file) as packed:
                inner = _spooled(self._counted(packed))
            with inner:
                yield from self.contents(inner, depth + 1)
        else:
            yield from self._archived(file, depth)

    def _archived(self, file: IO[bytes], depth: int) -> Iterator[Content | InputError]:
        with _damage("zip archive"):
            archive = zipfile.ZipFile(file)
        with archive:
            entries = _files_of(archive)
            for entry in entries:
                try:
                    with self._extracted(archive, entry) as inner:
                        for content in self.contents(inner, depth + 1):
                            if isinstance(content, Content) and len(entries) > 1:
                                content = content._replace(chosen=content.chosen or entry.filename)
                            yield content
                except LimitError:
                    raise
                except InputError as error:
                    yield error

    def _extracted(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
        if entry.flag_bits & _ENCRYPTED:
            raise InputError("The zip archive needs a password; attach the profile without one.")
        # The others would be unpacked in memory, a whole chunk at once, however large it gets.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("The zip archive is packed by an unusual method; use gzip instead.")
        self._check(self._unpacked + entry.file_size)
        with _damage("zip archive"), archive.open(entry) as packed:
            return _spooled(self._counted(packed))

    def _counted(self, stream: _Stream) -> Iterator[bytes]:
        for chunk in _chunks(stream):
            self._unpacked += len(chunk)
            self._check(self._unpacked)
            yield chunk

    def _check(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            megabytes = limits.MAX_UNPACKED_BYTES // 10**6
            raise LimitError(f"The file is larger than {megabytes:,} MB when unpacked.")
        if size > self._plausible:
            raise LimitError(f"The file unpacks to over {limits.MAX_EXPANSION} times its size.")


def _files_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    if len(archive.infolist()) > limits.MAX_ARCHIVE_ENTRIES:
        raise LimitError(f"The zip archive has more than {limits.MAX_ARCHIVE_ENTRIES:,} entries.")
    files = [
        entry
        for entry in archive.infolist()
        if not entry.filename.endswith("/")
        # What macOS adds beside each file.
        and not entry.filename.startswith("__MACOSX/")
        and not entry.filename.rpartition("/")[2].startswith(("._", ".DS_Store"))
    ]
    if not files:
        raise InputError("The zip archive holds no file.")
    return sorted(files, key=lambda entry: -entry.file_size)


@contextmanager
def _damage(what: str) -> Iterator[None]:
    problem = f"The {what} is cut short or damaged."
    try:
        yield
    except (EOFError, ValueError, OverflowError, RuntimeError, zlib.error, zipfile.BadZipFile) as e:
        raise InputError(problem) from e
    except OSError as error:
        # A full disk is not the file's fault; an offset before the file's start is.
        if error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(problem) from error


def _chunks(stream: _Stream) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


def _spooled(chunks: Iterable[bytes]) -> IO[bytes]:
    """In a file without a name, which is gone when the process is, however that ends."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        file.writelines(chunks)
        file.flush()
        on_failure.pop_all()
    return file


def _as_utf8(file: IO[bytes], start: bytes) -> Content:
    encoding = unicode_encoding(start)
    # A binary profile may begin with zeros too, as UTF-16 without a byte order mark does.
    is_binary = encoding.endswith(("-le", "-be")) and not _ASCII.fullmatch(
        start.decode(encoding, "replace")
    )
    if encoding == "utf-8" or is_binary:
        return Content(_mapped(file))
    text = codecs.iterdecode(_chunks(file), encoding, errors="replace")
    return Content(mapped_utf8(text), is_converted=True)


def mapped_utf8(text: Iterable[str]) -> bytes | mmap.mmap:
    with _spooled(part.encode() for part in text) as converted:
        return _mapped(converted)


def _mapped(file: IO[bytes]) -> bytes | mmap.mmap:
    """It outlives `file`, and is unmapped with the last view of it."""
    if os.fstat(file.fileno()).st_size == 0:
        return b""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
