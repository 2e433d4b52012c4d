"""Truncates SQLite's write-ahead log, so that deleted data does not stay on disk."""

import sqlite3
from contextlib import closing, suppress

from triage.core.db.base import db

# Short, because writers are blocked while the checkpoint waits for a reader.
_TIMEOUT_SECONDS = 0.2


def empty_write_ahead_log() -> None:
    """Truncate the log, which holds old versions of pages. If it is busy, leave it for next time.

    Call it outside any transaction.
    """
    url = db.engine.url
    if url.get_backend_name() != "sqlite" or not url.database:
        return
    db.session.rollback()
    connection = sqlite3.connect(url.database, timeout=_TIMEOUT_SECONDS)
    with closing(connection), suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
