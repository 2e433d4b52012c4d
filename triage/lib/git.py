"""Runs git."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from triage.lib.errors import WorkError
from triage.lib.text import shorten

_TIMEOUT_SECONDS = 60
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def run_git(folder: Path, *arguments: str, timeout: float = _TIMEOUT_SECONDS) -> str:
    """Return git's output, or raise `WorkError` with its error message."""
    if (git := shutil.which("git")) is None:
        raise WorkError("git is not installed.")
    try:
        done = subprocess.run(  # noqa: S603
            [git, *arguments],
            cwd=folder,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise WorkError(f"git {arguments[0]} took more than {timeout:g} seconds.") from None
    except subprocess.CalledProcessError as error:
        message = shorten(_URL_CREDENTIALS.sub("", error.stderr.decode(errors="replace")), 300)
        raise WorkError(f"git {arguments[0]} failed: {message}") from None
    return done.stdout.decode(errors="replace").removesuffix("\n")


def try_git(folder: Path, *arguments: str) -> str:
    """Return git's output, or "" if it fails or is not installed."""
    try:
        return run_git(folder, *arguments)
    except WorkError:
        return ""


def resolve_commit(revision: str, folder: Path) -> str:
    """Return the full hash, or "" if `folder` is not a checkout or lacks the commit."""
    return try_git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
