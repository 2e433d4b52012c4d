"""Checks that the database is writable, without changing data or waiting long for a lock."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from triage.core.db.base import db, driver_message
from triage.core.db.engines import WRITE_LOCK_TIMEOUT_SECONDS, sqlite_file
from triage.core.db.writer_queue import writer_turn

# With less, a tiny write may still fit into SQLite's log while a person's form does not.
MIN_FREE_BYTES = 1_000_000
_WAIT_SECONDS = 0.3
_INSUFFICIENT_PRIVILEGE = "42501"


def write_problem() -> str:
    """Return why the database is not writable, such as "the disk is full", or an empty string."""
    try:
        if file := sqlite_file(db.engine):
            return _try_sqlite(file)
        _try_postgresql()
    except sa.exc.DBAPIError as error:
        return driver_message(error)
    except (sqlite3.Error, OSError) as error:
        return getattr(error, "strerror", None) or str(error)
    return ""


def _try_sqlite(file: Path) -> str:
    if shutil.disk_usage(file.resolve().parent).free < MIN_FREE_BYTES:
        return "the disk is full"
    # A lock is a problem only if nothing has been written for long, so only then wait for it.
    if not _write_a_page(file, _WAIT_SECONDS if _is_idle(file) else 0) and _is_idle(file):
        return "another process keeps it locked"
    return ""


def _write_a_page(file: Path, seconds: float) -> bool:
    """Return False if the database stays locked for that long."""
    address = f"{file.resolve().as_uri()}?mode=rw"
    connection = sqlite3.connect(address, uri=True, timeout=seconds, isolation_level=None)
    try:
        # Queue like any writer, so that frequent probes cannot starve a real one.
        with closing(connection), writer_turn(file, seconds) as is_our_turn:
            if is_our_turn:
                # This commits a page to the disk. An UPDATE that changes nothing would not.
                connection.execute("PRAGMA user_version = 0")
            return is_our_turn
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False


def _is_idle(file: Path) -> bool:
    file = file.resolve()
    parts = [part for part in (file, Path(f"{file}-wal")) if part.exists()]
    return all(time.time() - part.stat().st_mtime > WRITE_LOCK_TIMEOUT_SECONDS for part in parts)


def _try_postgresql() -> None:
    db.session.rollback()  # Never wait for a connection while holding one.
    with db.engine.connect() as connection:  # It never commits.
        connection.exec_driver_sql("SET LOCAL lock_timeout = '2s'")
        # Refused by a standby, in read-only mode, and to a user who may only read.
        connection.exec_driver_sql("UPDATE installation SET id = id WHERE false")
        try:
            # A new table needs new space, whereas a changed row may fit into an old page.
            connection.exec_driver_sql("CREATE TEMPORARY TABLE write_probe AS SELECT 1")
        except sa.exc.DBAPIError as error:
            # The service needs temporary tables for nothing else, so it may lack the privilege.
            if getattr(error.orig, "sqlstate", None) != _INSUFFICIENT_PRIVILEGE:
                raise
