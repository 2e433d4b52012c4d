"""Unpacks a build: a tar or zip archive, or a bare executable, recognised by its content."""

import os
import shutil
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from triage.lib import unpacking
from triage.lib.errors import InputError, WorkError
from triage.toolkit.builds.tree import ArchiveWriter, new_size_limit

# A script, ELF, and Mach-O for one processor or for several.
_EXECUTABLE_MAGICS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_MAX_LINK_BYTES = 4096


def unpack(archive: Path, folder: Path, *, program_name: str | None = None) -> None:
    """Unpack into a new or empty `folder`, which is left empty on failure.

    A bare executable is put there as `program_name`, by default under its own name.
    """
    if not archive.is_file():
        raise InputError(f"{archive} is not a file.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty.")
        with _emptied_on_failure(folder), unpacking.reporting_damage("archive"):
            _unpack(archive, folder, program_name or archive.name)
    except OSError as error:
        raise WorkError(f"The archive cannot be unpacked: {error.strerror}.") from error


def _unpack(archive: Path, folder: Path, program_name: str) -> None:
    tree = ArchiveWriter(folder)
    with archive.open("rb") as file:
        header = unpacking.read_header(file)
        if unpacking.is_tar(header) or not unpacking.is_compressed(header):
            _add_content(archive, tree, program_name)
        else:
            # Decompress it whole first, since tarfile would stop before the checksum at its end.
            with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
                with (plain := Path(scratch, "plain")).open("wb") as target:
                    target.writelines(unpacking.decompress(file, new_size_limit()))
                _add_content(plain, tree, Path(program_name).stem)
    tree.finish()


def _add_content(path: Path, tree: ArchiveWriter, program_name: str) -> None:
    with path.open("rb") as file:
        header = unpacking.read_header(file)
        if header.startswith(unpacking.ZIP_MAGICS):
            _add_zip(path, tree)
        elif unpacking.is_tar(header):
            _add_tar(path, tree)
        elif header.startswith(_EXECUTABLE_MAGICS):
            tree.add_file(program_name, file, is_executable=True)
        else:
            raise InputError("The file is neither a tar or zip archive nor an executable.")


def _add_tar(path: Path, tree: ArchiveWriter) -> None:
    with unpacking.open_tar(path) as archive:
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


def _add_zip(path: Path, tree: ArchiveWriter) -> None:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            unpacking.check_zip_entry(entry)
            with archive.open(entry) as content:
                _add_zip_entry(entry, content, tree)


def _add_zip_entry(entry: zipfile.ZipInfo, content: IO[bytes], tree: ArchiveWriter) -> None:
    mode = entry.external_attr >> 16
    if entry.filename.endswith("/"):
        tree.add_folder(entry.filename)
    elif stat.S_ISLNK(mode):
        tree.add_symbolic_link(entry.filename, os.fsdecode(content.read(_MAX_LINK_BYTES)))
    else:
        # Many zip tools drop file modes.
        is_executable = bool(mode & 0o111) or content.read(4).startswith(_EXECUTABLE_MAGICS)
        content.seek(0)
        tree.add_file(entry.filename, content, is_executable=is_executable)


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
