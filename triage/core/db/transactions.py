"""Write transactions with their locks, and optimistic locking for forms."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

import sqlalchemy as sa

from triage.core.db.base import db
from triage.core.db.engines import WRITE_LOCK_TIMEOUT_SECONDS, sqlite_file
from triage.core.db.locks import advisory_key, require_held_locks
from triage.core.db.pool import pool_of
from triage.core.db.revisions import require_unchanged_schema
from triage.lib.errors import StaleError

# A writer that hangs or disconnects loses the lock before the waiting writers time out.
_LONGEST_SILENCE_SECONDS = WRITE_LOCK_TIMEOUT_SECONDS // 2


@contextmanager
def transaction(*locks: str) -> Iterator[None]:
    """Commit the block atomically. A nested transaction joins the outer one.

    `locks` name all that it changes or relies on, such as "project 3". On PostgreSQL it then runs
    beside the transactions that name other things. Without any, and on SQLite, it runs alone.

    Objects loaded earlier are read again on first use. Make no network call inside: other
    writers wait.
    """
    if db.session.info.get("writing"):
        yield
        return
    with dry_run_transaction(*locks):
        yield
        db.session.commit()


@contextmanager
def dry_run_transaction(*locks: str) -> Iterator[None]:
    """Run a transaction, with any nested ones, and roll it back."""
    db.session.rollback()  # Ends any open read, which could not become a write.
    with nullcontext() if sqlite_file(db.engine) else pool_of(db.engine).writers:
        db.session.info["writing"] = True
        try:
            connection = db.session.connection(execution_options={"writing": True})
            _take_write_locks(connection, locks)
            require_held_locks(connection)
            require_unchanged_schema(connection)
            yield
        finally:
            db.session.info["writing"] = False
            db.session.rollback()


@contextmanager
def schema_transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a write transaction in which tables may be created, rebuilt and dropped."""
    with engine.connect().execution_options(writing=True) as connection:
        if sqlite_file(engine):
            # With foreign keys on, rebuilding a table would delete the rows that refer to it.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
        connection.detach()  # So that no later work inherits that setting.
        with connection.begin():
            _take_write_locks(connection, ())
            yield connection


def _take_write_locks(connection: sa.Connection, locks: Collection[str]) -> None:
    """Take PostgreSQL's locks. On SQLite, beginning the transaction took the only one."""
    if connection.dialect.name != "postgresql":
        return
    # One order for all, so that no two transactions wait for each other.
    keys = sorted({advisory_key(f"write {name}") for name in locks})
    connection.exec_driver_sql(
        f"SET LOCAL lock_timeout = '{WRITE_LOCK_TIMEOUT_SECONDS}s';"
        f"SET LOCAL idle_in_transaction_session_timeout = '{_LONGEST_SILENCE_SECONDS}s';"
        f"SELECT pg_advisory_xact_lock{'_shared' if locks else ''}({advisory_key('write')});"
        + "".join(f"SELECT pg_advisory_xact_lock({key});" for key in keys)
    )


def version_of(value: object) -> str:
    """Return a short hash of plain values."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_version(seen: str | None, current: str, what: str) -> None:
    """Raise if `seen` is given and out of date. Call it in the transaction that writes."""
    if seen and seen != current:
        raise StaleError(f"Nothing was done: {what} changed after you loaded it. Check it again.")
