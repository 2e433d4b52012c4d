"""Names the locks of a project's transactions, and of the longer changes to its history."""

import hashlib
from contextlib import AbstractContextManager

from triage.core.db import process_lock

ALL_PROJECTS = "project"


def project_lock(key: str) -> str:
    """Return the lock of a project's systems, commits, reports, series, alerts and code diffs."""
    return f"{ALL_PROJECTS} {key}"


def history_lock(key: str, *, wait: bool) -> AbstractContextManager[bool]:
    """Held by whoever changes the project's history in more than one transaction."""
    return process_lock(f"history-{hashlib.sha256(key.encode()).hexdigest()[:16]}", wait=wait)
