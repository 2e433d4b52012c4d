"""Summarises a profile in a child process, so that a malicious file cannot harm the caller."""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import IO

import msgspec

from triage.lib.errors import InputError, WorkError
from triage.lib.stopping import is_stopping
from triage.lib.text import pluralize, shorten
from triage.toolkit.profiles import child
from triage.toolkit.profiles.errors import UnknownFormatError
from triage.toolkit.profiles.summary import Summary

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
# The child parses untrusted input, so it inherits no secrets.
_INHERITED = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "TMPDIR", "TEMP", "SYSTEMROOT")


def summarise_in_child(
    file: IO[bytes], *, seconds: int, megabytes: int, encoding: str | None = None, event: str = ""
) -> Summary:
    """Summarise a file on disk. Raise `InputError` for a bad file, `WorkError` for our failure."""
    file.flush()
    command = [sys.executable, "-P", "-m", child.__name__, str(seconds), str(megabytes), event]
    command += [encoding] if encoding else []
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # Each of its threads would reserve memory.
    environment["NUMPY_MADVISE_HUGEPAGE"] = "0"  # Whole huge pages would be cleared for a few rows.
    # Otherwise glibc keeps freed arrays of up to 32 MB, which adds a tenth to the peak.
    environment["MALLOC_MMAP_THRESHOLD_"] = environment["MALLOC_TRIM_THRESHOLD_"] = "2000000"
    with subprocess.Popen(  # noqa: S603
        command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
    ) as process:
        try:
            output, errors = _wait_for(process, seconds)
        finally:
            process.kill()
    if process.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        log.warning(
            "A profile's reader ended with %d. %s", process.returncode, shorten(last_line, 200)
        )
        raise WorkError("The reader stopped unexpectedly; the log has the details.")
    answer = msgspec.json.decode(output, type=child.ChildResult)
    if answer.is_out_of_memory:
        raise InputError(f"Reading the profile takes more than the limit of {megabytes:,} MB.")
    if answer.summary is None:
        raise (InputError if answer.is_profile else UnknownFormatError)(answer.problem)
    return answer.summary


def _wait_for(process: subprocess.Popen[bytes], seconds: int) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if is_stopping():
            raise WorkError("The service stopped while it was reading the profile.")
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)
    raise InputError(
        f"Reading the profile takes longer than the limit of {pluralize(seconds, 'second')}."
    )
