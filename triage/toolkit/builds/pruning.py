"""Keeps the cache of builds small, without removing what a running process uses.

A process holds a lock file in `.in-use/` for each folder that it uses. The operating system frees
the lock when the process ends, however it ends.
"""

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock, Timeout

from triage.toolkit.builds import limits

KEY_LENGTH = 32

_IN_USE, _SCRATCH = ".in-use", ".partial-"
# `--cache` may name a folder that holds other things too.
_BUILD = re.compile(f"[0-9a-f]{{{KEY_LENGTH}}}")
_held: dict[Path, BaseFileLock] = {}


def use_build(folder: Path) -> bool:
    """Protect the folder until this process ends. Return whether it holds a build already."""
    with suppress(OSError):  # A cache that cannot be written can still be read.
        with _cache_lock(folder.parent):
            if folder not in _held:
                _held[folder] = _lock(folder)
        os.utime(folder)
    return folder.is_dir()


@contextmanager
def scratch_folder(cache: Path) -> Iterator[Path]:
    """Yield a temporary folder in the cache. If this process is killed, the next one removes it."""
    with _cache_lock(cache):
        scratch = TemporaryDirectory(prefix=_SCRATCH, dir=cache, ignore_cleanup_errors=True)
        lock = _lock(Path(scratch.name))
    try:
        with scratch:
            yield Path(scratch.name)
    finally:
        lock.release()


def prune(cache: Path, *, has_grown: bool) -> None:
    """Remove leftovers and old builds. If the cache has grown, also hold it to its size."""
    with suppress(OSError):  # The build is usable anyway, and the next run tries again.
        builds = [path for path in cache.iterdir() if _BUILD.fullmatch(path.name) and path.is_dir()]
        # Measuring reads every folder, so other processes should not wait for it.
        sizes = {build: _size(build) if has_grown else 0 for build in builds}
        with scratch_folder(cache) as trash, _cache_lock(cache):
            for folder in _unwanted(cache, sizes):
                with suppress(OSError):
                    folder.rename(trash / folder.name)


def _unwanted(cache: Path, sizes: dict[Path, int]) -> Iterator[Path]:
    in_use, abandoned = _read_locks(cache)
    for folder in list(cache.glob(f"{_SCRATCH}*")):
        # One that never had a lock may belong to a running process of an earlier version.
        is_left = folder.name in abandoned or _idle_seconds(folder) > limits.CACHE_GRACE_SECONDS
        if is_left and folder.name not in in_use:
            yield folder
    total = sum(size for build, size in sizes.items() if build.exists())
    for idle, build in sorted(((_idle_seconds(each), each) for each in sizes), reverse=True):
        is_surplus = total > limits.MAX_CACHE_BYTES and idle > limits.CACHE_GRACE_SECONDS
        if (is_surplus or idle > limits.MAX_CACHE_IDLE_SECONDS) and build.name not in in_use:
            total -= sizes[build]
            yield build


def _read_locks(cache: Path) -> tuple[set[str], set[str]]:
    """Return the names of the folders that are locked, and of those that were. Tidy up those."""
    held, freed = set(), set()
    for file in (cache / _IN_USE).glob("*.lock"):
        name = file.stem.rpartition(".")[0]
        try:
            FileLock(file).acquire(blocking=False).lock.release()
        except (Timeout, PermissionError):
            held.add(name)
        else:
            freed.add(name)
            file.unlink(missing_ok=True)
    return held, freed


def _cache_lock(cache: Path) -> BaseFileLock:
    """Return the lock that keeps a folder from being taken into use while it is removed."""
    cache.mkdir(0o700, parents=True, exist_ok=True)
    (cache / _IN_USE).mkdir(exist_ok=True)
    return FileLock(cache / _IN_USE / "cache")


def _lock(folder: Path) -> BaseFileLock:
    file = folder.parent / _IN_USE / f"{folder.name}.{secrets.token_hex(8)}.lock"
    return FileLock(file, thread_local=False).acquire().lock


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
