"""Writes an archive's entries safely: inside one folder and within the size limits.

Symbolic links are made last, so nothing is ever written through one.
"""

import errno
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.lib.unpacking import SizeLimit, Stream
from triage.toolkit.builds import limits

_BAD_NAME = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ)


def new_size_limit() -> SizeLimit:
    megabytes = limits.MAX_UNPACKED_BYTES // 10**6
    message = f"The archive is larger than {megabytes:,} MB when unpacked."
    return SizeLimit(limits.MAX_UNPACKED_BYTES, message)


class ArchiveWriter:
    def __init__(self, root: Path) -> None:
        self._root, self._limit = root, new_size_limit()
        self._links: dict[Path, str] = {}
        self._folders = {root}
        self._entries = 0

    def add_folder(self, name: str) -> None:
        with self._entry(name) as path:
            self._make_folder(path)

    def add_file(self, name: str, content: Stream, *, is_executable: bool) -> None:
        with self._entry(name) as path:
            path.unlink(missing_ok=True)  # If two entries share a name, the later wins.
            path.touch(0o777 if is_executable else 0o666, exist_ok=False)
            with path.open("wb") as file:
                file.writelines(self._limit.read(content))

    def add_hard_link(self, name: str, target: str) -> None:
        with self._entry(name) as path:
            if not (original := self._path_of(target)).is_file():
                raise InputError(f"{_quote(name)} links to a file that the archive lacks.")
            if path != original:
                path.unlink(missing_ok=True)
                path.hardlink_to(original)

    def add_symbolic_link(self, name: str, target: str) -> None:
        # After normalizing, ".." can only come first, where it climbs through real folders. So the
        # target stays inside the root whatever other links it passes through.
        target = posixpath.normpath(target)
        with self._entry(name) as path:
            depth = len(path.relative_to(self._root).parts) - 1
            if target.startswith("/") or "\0" in target or target.split("/").count("..") > depth:
                raise InputError(f"The link {_quote(name)} leads outside the archive.")
            self._links[path] = target

    def finish(self) -> None:
        for path, target in self._links.items():
            with _report_bad_name(path.name):
                path.symlink_to(target)

    @contextmanager
    def _entry(self, name: str) -> Iterator[Path]:
        self._entries += 1
        path = self._path_of(name)
        with _report_bad_name(name):
            if path != self._root:
                self._make_folder(path.parent)
            # One entry can imply many folders.
            if max(self._entries, len(self._folders)) > limits.MAX_ENTRIES:
                raise InputError(f"The archive has more than {limits.MAX_ENTRIES:,} entries.")
            yield path

    def _make_folder(self, path: Path) -> None:
        if path not in self._folders:
            self._make_folder(path.parent)
            path.mkdir(exist_ok=True)
            self._folders.add(path)

    def _path_of(self, name: str) -> Path:
        inner = PurePosixPath(name)
        if inner.is_absolute() or ".." in inner.parts or "\0" in name:
            raise InputError(f"The entry {_quote(name)} leads outside the archive.")
        if len(inner.parts) > limits.MAX_DEPTH:
            raise InputError(f"The archive's folders are more than {limits.MAX_DEPTH} deep.")
        return self._root / inner


@contextmanager
def _report_bad_name(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        raise InputError(f"The entry {_quote(name)} cannot be made: {error.strerror}.") from error


def _quote(name: str) -> str:
    return repr(shorten(name))
