"""Optimistic locking: detects that a value changed after the user loaded it."""

import hashlib
import json

from triage.lib.errors import StaleError


def version_of(value: object) -> str:
    """Return a short hash of plain values."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_version(seen: str | None, current: str, what: str) -> None:
    """Raise if `seen` is given and out of date. Call it in the transaction that writes."""
    if seen and seen != current:
        raise StaleError(f"Nothing was done: {what} changed after you loaded it. Look once more.")
