"""Truncates SQLite's write-ahead log, so that deleted data does not stay on disk."""

import sqlite3
from contextlib import closing, suppress

from triage.core.db.base import db
from triage.core.db.engines import sqlite_file

# Short, because writers are blocked while the checkpoint waits for a reader.
_TIMEOUT_SECONDS = 0.2


def empty_write_ahead_log() -> None:
    """Truncate the log, which holds old versions of pages. If it is busy, leave it for next time.

    Call it outside any transaction.
    """
    if not (file := sqlite_file(db.engine)):
        return
    db.session.rollback()
    connection = sqlite3.connect(file, timeout=_TIMEOUT_SECONDS)
    with closing(connection), suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
