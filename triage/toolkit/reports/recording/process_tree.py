"""Tracks a run's processes and their memory through Linux's /proc. Elsewhere it finds none."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PROC = Path("/proc")
_PF_FORKNOEXEC = 0x40


class _Process(NamedTuple):
    parent: int
    session: int
    # It runs no program of its own, so it still shares pages with its parent.
    is_fork: bool
    # The start time, which tells it from a later process with the same PID.
    started: int
    virtual_bytes: int


class ProcessTree:
    """The processes of a session, and all descendants that they were seen to start."""

    def __init__(self, session: int) -> None:
        self._session = session
        self._members: dict[int, _Process] = {}
        # Cached, so that a scan is cheap on a machine with thousands of processes.
        self._unrelated: set[int] = set()

    def members(self) -> list[int]:
        self._scan()
        return list(self._members)

    def resident_bytes(self) -> int:
        self._scan()
        total = 0
        for pid, process in self._members.items():
            with suppress(OSError):  # It has just ended.
                total += self._share(pid, process)
        return total

    def _scan(self) -> None:
        names = os.listdir(_PROC) if _PROC.is_dir() else []  # noqa: PTH208 (It is much quicker.)
        present = {int(name) for name in names if name.isdecimal()}
        self._unrelated &= present
        others = {pid: found for pid in present - self._unrelated if (found := _read(pid))}
        known = {(pid, process.started) for pid, process in self._members.items()}
        members: dict[int, _Process] = {}
        while joining := [
            pid
            for pid, process in others.items()
            if process.session == self._session
            or process.parent in members
            or (pid, process.started) in known
        ]:
            members |= {pid: others.pop(pid) for pid in joining}
        self._members = members
        self._unrelated.update(others)

    def _share(self, pid: int, process: _Process) -> int:
        pages = _resident_pages(pid)
        parent = self._members.get(process.parent)
        if not (process.is_fork and parent):
            return pages * os.sysconf("SC_PAGE_SIZE")
        is_same_size = process.virtual_bytes == parent.virtual_bytes
        if is_same_size and pages == _resident_pages(process.parent):
            return 0  # After vfork, both have the very same memory.
        rows = (_PROC / f"{pid}/smaps_rollup").read_bytes().splitlines()
        return 1024 * sum(int(row.split()[1]) for row in rows if row.startswith(b"Private_"))


def _resident_pages(pid: int) -> int:
    return int((_PROC / f"{pid}/statm").read_bytes().split()[1])


def _read(pid: int) -> _Process | None:
    try:
        # The name before the last bracket may hold anything.
        fields = (_PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
        parent, session, flags, started, size = (int(fields[i]) for i in (1, 3, 6, 19, 20))
    except (OSError, IndexError):
        return None
    return _Process(parent, session, bool(flags & _PF_FORKNOEXEC), started, size)
