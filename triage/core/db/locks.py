"""Locks between processes, released automatically when their holder exits."""

import secrets
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import filelock
import sqlalchemy as sa
from flask import g

from triage.core.db.base import db
from triage.core.db.pool import pool_of
from triage.lib.errors import WorkError

# A lock's session only idles or waits, and the server may be set to time out such sessions.
_DISABLE_TIMEOUTS = sa.text(
    "SELECT set_config(name, '0', false) FROM pg_settings"
    " WHERE name IN ('idle_session_timeout', 'lock_timeout')"
)


class LockLostError(WorkError):
    """The server dropped a lock that we held, so another process may be doing the same work."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"The database dropped our lock on the {name} work, so it stopped here. "
            "The next run carries on."
        )


def process_lock(name: str, *, wait: bool) -> AbstractContextManager[bool]:
    """Yield whether the lock was acquired. With `wait`, it always is.

    If the lock is lost, every `transaction()` inside the block raises `LockLostError`. So commit
    one just before each irreversible step.
    """
    if db.engine.dialect.name == "postgresql":
        return _advisory_lock(name, wait)
    return _file_lock(name, wait)


def held_process_locks() -> dict[str, int]:
    """Return, for each lock held on PostgreSQL, a random second key that only its session holds.

    If that key is free the session has ended, even if another process now holds the lock itself.
    """
    keys: dict[str, int] = g.setdefault("lock_session_keys", {})
    return keys


def advisory_key(name: str) -> int:
    return zlib.crc32(f"perf-triage:{name}".encode())


@contextmanager
def _file_lock(name: str, wait: bool) -> Iterator[bool]:
    lock = filelock.FileLock(f"{db.engine.url.database}.{name}.lock")
    try:
        lock.acquire(blocking=wait)
    except filelock.Timeout:
        yield False
        return
    try:
        db.session.rollback()  # See what the last holder wrote.
        yield True
    finally:
        lock.release()


@contextmanager
def _advisory_lock(name: str, wait: bool) -> Iterator[bool]:
    key, session_key = advisory_key(name), secrets.randbits(63)
    db.session.rollback()  # An open read would keep a connection, and hold up an upgrade.
    turn = nullcontext() if held_process_locks() else pool_of(db.engine).lock_holders
    with turn, _lock_session() as session:
        if wait:
            session.execute(sa.select(sa.func.pg_advisory_lock(key)))
        elif not session.scalar(sa.select(sa.func.pg_try_advisory_lock(key))):
            yield False
            return
        session.execute(sa.select(sa.func.pg_advisory_lock(session_key)))
        held_process_locks()[name] = session_key
        try:
            db.session.rollback()
            yield True
        finally:
            del held_process_locks()[name]


@contextmanager
def _lock_session() -> Iterator[sa.Connection]:
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(_DISABLE_TIMEOUTS)
        try:
            yield connection
        finally:
            try:
                connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            except sa.exc.SQLAlchemyError:
                connection.invalidate()  # Closing the connection releases its locks.
