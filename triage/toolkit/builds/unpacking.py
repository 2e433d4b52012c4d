"""Unpacks a tar or zip archive, or a bare executable. The content tells which it is."""

import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from triage.lib.errors import InputError, WorkError
from triage.toolkit.builds.tree import CHUNK_BYTES, Allowance, Stream, Tree

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSIONS: dict[bytes, Callable[[Path], Stream]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
# A script, ELF, and Mach-O for one processor or for several.
_EXECUTABLE = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_TAR_MAGIC = slice(257, 262)
_ENCRYPTED = 0x1
_MAX_LINK_BYTES = 4096
_DAMAGE = (
    *(EOFError, ValueError, OverflowError, RuntimeError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
)


def unpack(archive: Path, folder: Path, *, program_name: str | None = None) -> None:
    """Into a new or empty `folder`, which a failure leaves empty.

    A bare executable is put there as `program_name`, by default under its own name.
    """
    if not archive.is_file():
        raise InputError(f"{archive} is not a file.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty.")
        with _emptied_on_failure(folder), _damage():
            _unpack(archive, folder, program_name or archive.name)
    except OSError as error:
        raise WorkError(f"The archive cannot be unpacked: {error.strerror}.") from error


def _unpack(archive: Path, folder: Path, program_name: str) -> None:
    tree, start = Tree(folder), _start_of(archive)
    opener = next((each for magic, each in _COMPRESSIONS.items() if start.startswith(magic)), None)
    if opener is None or _is_tar(start):
        _add_content(archive, tree, program_name)
    else:
        # To its end, where the checksum is; tarfile would stop short of that.
        with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            plain = Path(scratch, "plain")
            with opener(archive) as packed, plain.open("wb") as file:
                Allowance().copy(packed, file)
            _add_content(plain, tree, Path(program_name).stem)
    tree.finish()


def _add_content(path: Path, tree: Tree, program_name: str) -> None:
    start = _start_of(path)
    if start.startswith(_ZIP):
        _add_zip(path, tree)
    elif _is_tar(start):
        _add_tar(path, tree)
    elif start.startswith(_EXECUTABLE):
        with path.open("rb") as file:
            tree.add_file(program_name, file, is_executable=True)
    else:
        raise InputError("The file is neither a tar or zip archive nor an executable.")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(tarfile.BLOCKSIZE)


def _is_tar(start: bytes) -> bool:
    return start[_TAR_MAGIC] == b"ustar"


class _SmallReads(io.FileIO):
    """tarfile reads an extended header into memory whole, whatever size that claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= CHUNK_BYTES:
            raise tarfile.ReadError
        return super().read(size)


def _add_tar(path: Path, tree: Tree) -> None:
    with _SmallReads(path) as file, tarfile.open(fileobj=file, mode="r:") as archive:
        for entry in archive:
            if entry.isdir():
                tree.add_folder(entry.name)
            elif entry.issym():
                tree.add_symbolic_link(entry.name, entry.linkname)
            elif entry.islnk():
                tree.add_hard_link(entry.name, entry.linkname)
            elif entry.isfile() and (content := archive.extractfile(entry)):
                tree.add_file(entry.name, content, is_executable=bool(entry.mode & 0o111))
            else:
                raise InputError("The archive holds a device or a pipe.")
        # tarfile takes a missing or damaged header for the end, which is a block of zeros.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError


def _add_zip(path: Path, tree: Tree) -> None:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if entry.flag_bits & _ENCRYPTED:
                raise InputError("The zip archive needs a password.")
            # The others would be unpacked in memory, a whole chunk at once, however large it gets.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("The zip archive is packed by an unusual method; use deflate.")
            with archive.open(entry) as content:
                _add_zip_entry(entry, content, tree)


def _add_zip_entry(entry: zipfile.ZipInfo, content: IO[bytes], tree: Tree) -> None:
    mode = entry.external_attr >> 16
    if entry.filename.endswith("/"):
        tree.add_folder(entry.filename)
    elif stat.S_ISLNK(mode):
        tree.add_symbolic_link(entry.filename, os.fsdecode(content.read(_MAX_LINK_BYTES)))
    else:
        # Many makers of zip archives drop the modes.
        is_executable = bool(mode & 0o111) or content.read(4).startswith(_EXECUTABLE)
        content.seek(0)
        tree.add_file(entry.filename, content, is_executable=is_executable)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # A full disk is not the archive's fault; an offset before its start is.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError("The archive is cut short or damaged.") from error


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        raise
