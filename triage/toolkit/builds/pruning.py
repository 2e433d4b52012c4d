"""Keeps the cache of builds small, without removing what a running process uses.

A process holds a shared lock on each folder that it uses, which the operating system frees however
the process ends. The lock on the cache itself keeps a folder from being taken into use while it is
removed.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.toolkit.builds import limits

KEY_LENGTH = 32

# Earlier versions used the second name, and took no lock.
_SCRATCH, _UNLOCKED_SCRATCH = ".scratch-", ".partial-"
# `--cache` may name a folder that holds other things too.
_BUILD = re.compile(f"[0-9a-f]{{{KEY_LENGTH}}}")
_until_exit = ExitStack()


def use_build(folder: Path) -> bool:
    """Return whether the folder holds a build, and if so keep it until this process ends."""
    with suppress(OSError), _locked(folder.parent, fcntl.LOCK_SH):
        _until_exit.enter_context(_locked(folder, fcntl.LOCK_SH))
        os.utime(folder)  # This fails in a read-only cache, which can still be used.
    return folder.is_dir()


@contextmanager
def scratch_folder(cache: Path) -> Iterator[Path]:
    """Yield a temporary folder in the cache. If this process is killed, the next one removes it."""
    cache.mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as lock, ExitStack() as removal:
        with _locked(cache, fcntl.LOCK_SH):
            scratch = Path(removal.enter_context(TemporaryDirectory(prefix=_SCRATCH, dir=cache)))
            lock.enter_context(_locked(scratch, fcntl.LOCK_SH))
        yield scratch


def prune(cache: Path, *, has_grown: bool) -> None:
    """Remove leftovers and old builds. If the cache has grown, also hold it to its size."""
    with suppress(OSError):  # The build is usable anyway, and the next run tries again.
        builds = [path for path in cache.iterdir() if _BUILD.fullmatch(path.name) and path.is_dir()]
        # Measuring and deleting take long, so both happen outside the lock.
        sizes = {build: _size(build) if has_grown else 0 for build in builds}
        with scratch_folder(cache) as trash, _locked(cache, fcntl.LOCK_EX):
            _move_leftovers(cache, trash)
            _move_builds({build: size for build, size in sizes.items() if build.exists()}, trash)


def _move_leftovers(cache: Path, trash: Path) -> None:
    for folder in list(cache.iterdir()):
        is_stale = _idle_seconds(folder) > limits.CACHE_GRACE_SECONDS
        if folder.name.startswith((_SCRATCH, _UNLOCKED_SCRATCH) if is_stale else _SCRATCH):
            _move_unless_used(folder, trash)


def _move_builds(sizes: dict[Path, int], trash: Path) -> None:
    total = sum(sizes.values())
    for idle, build in sorted(((_idle_seconds(each), each) for each in sizes), reverse=True):
        is_surplus = total > limits.MAX_CACHE_BYTES and idle > limits.CACHE_GRACE_SECONDS
        if (is_surplus or idle > limits.MAX_CACHE_IDLE_SECONDS) and _move_unless_used(build, trash):
            total -= sizes[build]


def _move_unless_used(folder: Path, trash: Path) -> bool:
    with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        folder.rename(trash / folder.name)
        return True
    return False


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _idle_seconds(folder: Path) -> float:
    try:
        return time.time() - folder.stat().st_mtime
    except FileNotFoundError:  # Another process has removed it.
        return 0


def _size(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            with suppress(OSError):  # A benchmark may be deleting its own files.
                total += Path(parent, name).lstat().st_size
    return total
