"""Starts a command as a child process in a new session, with its output on standard error.

Linux begins a child's `ru_maxrss` at the size of the process that it was forked from, and ours is
far larger than many programs. So a shell forks the command, and we adopt it by killing that shell.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from triage.lib.errors import WorkError
from triage.record._lines import LOG_VARIABLE
from triage.record._log import monotonic_ns

_PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 36, 37
# The subshell prints its PID, and waits for a line. Without `exit`, a shell might not fork it.
_STARTER = """(
    read -r _triage_pid _triage_rest </proc/self/stat && echo "$_triage_pid" &&
    read -r _triage_rest && exec "$@" </dev/null >&2
); exit"""
# The subreaper flag is process-wide, so only one thread may launch at a time.
_LAUNCH_LOCK = threading.Lock()


class Child(NamedTuple):
    pid: int
    # Also its process group.
    session: int
    started_ns: int
    has_own_peak: bool


def launch(command: Sequence[str], environment: Mapping[str, str]) -> Child:
    """Start the command. The caller must wait for the child."""
    try:
        with _LAUNCH_LOCK, _adopting_orphans() as can_adopt:
            return (_launch_and_adopt if can_adopt else _launch_directly)(command, environment)
    except OSError as error:
        raise WorkError(f"{command[0]} cannot be started: {error.strerror}.") from error


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


@contextmanager
def _adopting_orphans() -> Iterator[bool]:
    if sys.platform != "linux" or not Path("/proc/self/stat").exists():
        yield False
        return
    prctl, before = ctypes.CDLL(None).prctl, ctypes.c_int()
    prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(before))
    try:
        yield prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(before.value))


def _launch_and_adopt(command: Sequence[str], environment: Mapping[str, str]) -> Child:
    with subprocess.Popen(  # noqa: S603
        ["/bin/sh", "-c", _STARTER, "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=environment,
        start_new_session=True,
    ) as shell:
        assert shell.stdin and shell.stdout  # noqa: S101, PT018
        if not (pid := shell.stdout.readline().strip()).isdigit():
            raise WorkError(f"/bin/sh could not start {command[0]}.")
        shell.kill()
        shell.wait()
        started_ns = monotonic_ns()
        shell.stdin.write(b"\n")
    return Child(int(pid), shell.pid, started_ns, has_own_peak=True)


def _launch_directly(command: Sequence[str], environment: Mapping[str, str]) -> Child:
    started_ns = monotonic_ns()
    pid = os.posix_spawnp(
        command[0],
        list(command),
        environment,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, 2, 1),
        ],
        setsid=True,
        setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],  # Python ignores them.
    )
    return Child(pid, pid, started_ns, has_own_peak=False)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="triage-run-", ignore_cleanup_errors=True) as name:
        yield Path(name).absolute()


def environment_for(log: Path) -> dict[str, str]:
    """Create the empty log, and return the current environment with the log's path added."""
    log.touch()
    return {**os.environ, LOG_VARIABLE: str(log)}
