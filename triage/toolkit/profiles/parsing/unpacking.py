"""Extracts the contents that may be profiles from a plain, gzipped or zipped file."""

import codecs
import mmap
import os
import re
import tempfile
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from typing import IO, NamedTuple

from triage.lib import unpacking
from triage.lib.decoding import unicode_encoding
from triage.lib.errors import InputError
from triage.lib.unpacking import GZIP_MAGIC, ZIP_MAGICS, LimitError, SizeLimit, reporting_damage
from triage.toolkit.profiles import limits

_ASCII = re.compile(r"[ -~\r\n]{2}")


class Content(NamedTuple):
    data: bytes | mmap.mmap
    # Its name in an archive that holds other files too.
    chosen: str = ""
    # True if its first bytes showed another Unicode encoding, and `data` is a copy in UTF-8.
    is_converted: bool = False


class Unpacker:
    """Unpacks one file. The size limit is shared by all its layers and entries."""

    def __init__(self, size: int) -> None:
        if size > limits.MAX_FILE_BYTES:
            raise LimitError(f"The file is larger than {limits.MAX_FILE_BYTES // 10**6:,} MB.")
        max_bytes = max(size * limits.MAX_EXPANSION, limits.FREE_EXPANSION_BYTES)
        message = f"The file unpacks to over {limits.MAX_EXPANSION} times its size."
        if max_bytes >= limits.MAX_UNPACKED_BYTES:
            max_bytes = limits.MAX_UNPACKED_BYTES
            message = f"The file is larger than {max_bytes // 10**6:,} MB when unpacked."
        self._limit = SizeLimit(max_bytes, message)

    def contents(self, file: IO[bytes], depth: int = 0) -> Generator[Content | InputError]:
        """Yield the contents, largest first, and an error in place of an unreadable zip entry."""
        start = unpacking.read_header(file)[:4]
        if not start.startswith((GZIP_MAGIC, *ZIP_MAGICS)):
            yield _as_utf8(file, start)
        elif depth == limits.MAX_PACKINGS:
            raise InputError(f"The file is packed more than {limits.MAX_PACKINGS} times over.")
        elif start.startswith(GZIP_MAGIC):
            with reporting_damage("gzip file"):
                inner = _write_temporary_file(unpacking.decompress(file, self._limit))
            with inner:
                yield from self.contents(inner, depth + 1)
        else:
            yield from self._zip_contents(file, depth)

    def _zip_contents(self, file: IO[bytes], depth: int) -> Iterator[Content | InputError]:
        with reporting_damage("zip archive"):
            archive = zipfile.ZipFile(file)
        with archive:
            entries = _list_files(archive)
            for entry in entries:
                try:
                    with self._extract(archive, entry) as inner:
                        for content in self.contents(inner, depth + 1):
                            if isinstance(content, Content) and len(entries) > 1:
                                content = content._replace(chosen=content.chosen or entry.filename)
                            yield content
                except LimitError:
                    raise
                except InputError as error:
                    yield error

    def _extract(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
        unpacking.check_zip_entry(entry)
        self._limit.check(entry.file_size)
        with reporting_damage("zip archive"), archive.open(entry) as stream:
            return _write_temporary_file(self._limit.read(stream))


def _list_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    if len(archive.infolist()) > limits.MAX_ARCHIVE_ENTRIES:
        raise LimitError(f"The zip archive has more than {limits.MAX_ARCHIVE_ENTRIES:,} entries.")
    files = [
        entry
        for entry in archive.infolist()
        if not entry.filename.endswith("/")
        # macOS adds these metadata files.
        and not entry.filename.startswith("__MACOSX/")
        and not entry.filename.rpartition("/")[2].startswith(("._", ".DS_Store"))
    ]
    if not files:
        raise InputError("The zip archive holds no file.")
    return sorted(files, key=lambda entry: -entry.file_size)


def _write_temporary_file(chunks: Iterable[bytes]) -> IO[bytes]:
    """Write to an anonymous file, which disappears even if the process is killed."""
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
        return Content(_map_file(file))
    text = codecs.iterdecode(unpacking.iter_chunks(file), encoding, errors="replace")
    return Content(map_as_utf8(text), is_converted=True)


def map_as_utf8(text: Iterable[str]) -> bytes | mmap.mmap:
    with _write_temporary_file(part.encode() for part in text) as converted:
        return _map_file(converted)


def _map_file(file: IO[bytes]) -> bytes | mmap.mmap:
    """Map the file into memory. The map outlives `file`, until its last view is released."""
    if os.fstat(file.fileno()).st_size == 0:
        return b""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
