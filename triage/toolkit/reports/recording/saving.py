"""Writes a report to a file atomically."""

import os
import stat
from pathlib import Path

from triage.lib.errors import InputError, WorkError


def check_destination(path: Path) -> None:
    """Check the path in advance, so that a long recording is not lost to a typo."""
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder} for the report.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} cannot be written to.")


def save(path: Path, content: bytes) -> None:
    try:
        if _is_stream(path):
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise WorkError(f"The report cannot be saved as {path}: {error.strerror}.") from error


def _is_stream(path: Path) -> bool:
    """Return whether the path is a pipe or a device, which must not be replaced by a file."""
    try:
        return not stat.S_ISREG(path.stat().st_mode)
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"The report cannot be saved as {path}: {error.strerror}.") from error


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".triage-report-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
