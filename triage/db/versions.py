"""Tells whether what someone is about to overwrite is still what they saw."""

import hashlib
import json

from triage.errors import StaleError


def version_of(value: object) -> str:
    """A short digest of plain values, which changes when they do."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_version(seen: str | None, current: str, what: str) -> None:
    """Call it in the transaction that writes. Whoever names no version is not checked."""
    if seen and seen != current:
        raise StaleError(f"Nothing was done: {what} changed after you loaded it. Look once more.")
