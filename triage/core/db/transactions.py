"""Write transactions with their locks, and optimistic locking for forms."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import sqlalchemy as sa

from triage.core.db.base import db
from triage.core.db.engines import WRITE_LOCK_TIMEOUT_SECONDS, sqlite_file
from triage.core.db.locks import LockLostError, advisory_key, held_process_locks
from triage.core.db.pool import pool_of
from triage.core.db.revisions import SELECT_REVISION, require_unchanged_schema
from triage.core.db.writer_queue import writer_turn
from triage.lib.errors import StaleError

# A writer that hangs or disconnects loses the lock before the waiting writers time out.
_LONGEST_SILENCE_SECONDS = WRITE_LOCK_TIMEOUT_SECONDS // 2


class MissingLockError(RuntimeError):
    """A bug: the open transaction has not locked what some code inside it needs."""


@contextmanager
def transaction(*locks: str, bulk: bool = False, wait: bool = True) -> Iterator[None]:
    """Commit the block atomically. A nested transaction joins the outer one.

    `locks` name all that it changes or relies on, such as "project 3". On PostgreSQL it then runs
    beside the transactions that name other things. The first word alone, "project", locks all of
    that kind. Without any, and on SQLite, it runs alone. All locks are taken at the start, which
    rules out deadlocks, so an outer transaction must name those of the nested ones.

    `bulk` marks one slice of a long series, which lets other writers go first on SQLite. Without
    `wait`, a lock that is taken raises an error at once, for which `is_busy` is true.

    Objects loaded earlier are read again on first use. Make no network call inside: other
    writers wait.
    """
    if is_in_transaction():
        require_locks(*locks)
        yield
        return
    with dry_run_transaction(*locks, bulk=bulk, wait=wait):
        yield
        db.session.commit()


@contextmanager
def dry_run_transaction(*locks: str, bulk: bool = False, wait: bool = True) -> Iterator[None]:
    """Run a transaction, with any nested ones, and roll it back."""
    if is_in_transaction():
        raise RuntimeError("A dry run cannot be nested: it would roll back the outer transaction.")
    db.session.rollback()  # Ends any open read, which could not become a write.
    with _turn_to_write(db.engine, bulk=bulk, wait=wait) as is_in_time:
        db.session.info["locks"] = frozenset(locks)
        try:
            options = {"writing": True, "wait": wait and is_in_time}
            _lock_and_check(db.session.connection(execution_options=options), locks, wait=wait)
            yield
        finally:
            del db.session.info["locks"]
            db.session.rollback()


@contextmanager
def schema_transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a write transaction in which tables may be created, rebuilt and dropped."""
    with _turn_to_write(engine), engine.connect().execution_options(writing=True) as connection:
        if sqlite_file(engine):
            # With foreign keys on, rebuilding a table would delete the rows that refer to it.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
        connection.detach()  # So that no later work inherits that setting.
        with connection.begin():
            if not sqlite_file(engine):
                connection.exec_driver_sql(_locking_sql(()))
            yield connection


def is_in_transaction() -> bool:
    return "locks" in db.session.info


def require_locks(*locks: str) -> None:
    """Raise unless the open transaction holds these locks or, given none, runs alone."""
    held = db.session.info["locks"]
    if held and not (locks and all(name in held or _kind_of(name) in held for name in locks)):
        needed = sorted(locks) or "everything"
        raise MissingLockError(f"This needs to lock {needed}, but only {sorted(held)} is locked.")


def _kind_of(lock: str) -> str:
    return lock.partition(" ")[0]


def _turn_to_write(
    engine: sa.Engine, *, bulk: bool = False, wait: bool = True
) -> AbstractContextManager[bool]:
    if file := sqlite_file(engine):
        return writer_turn(file, WRITE_LOCK_TIMEOUT_SECONDS if wait else 0, bulk=bulk)
    return pool_of(engine).writers if wait else nullcontext(enter_result=True)


def _lock_and_check(connection: sa.Connection, locks: Collection[str], *, wait: bool) -> None:
    """Take the locks, and then make sure that this process may still write."""
    if connection.dialect.name == "sqlite":  # Beginning the transaction took its only lock.
        require_unchanged_schema(connection.exec_driver_sql(SELECT_REVISION).scalar())
        return
    held = held_process_locks()
    if locks:  # If we lose a process lock from now on, its next holder cannot write before us.
        locks = [*locks, *(f"work {name}" for name in held)]
    checks = [
        f"({SELECT_REVISION})",
        *(f"pg_try_advisory_xact_lock_shared({key})" for key in held.values()),
    ]
    # One round trip. The checks are a statement of their own, to see what we waited for.
    sql = f"{_locking_sql(locks, wait=wait)}; SELECT {', '.join(checks)}"
    with connection.exec_driver_sql(sql) as result:
        while result.cursor.nextset():
            pass
        revision, *are_lost = result.cursor.fetchall()[0]
    for name, is_lost in zip(held, are_lost, strict=True):
        if is_lost:
            raise LockLostError(name)
    require_unchanged_schema(revision)


def _locking_sql(locks: Collection[str], *, wait: bool = True) -> str:
    """Return PostgreSQL's statements that lock these names, and share the locks above them."""
    everything = advisory_key("write")
    exclusive = {advisory_key(f"write {name}") for name in locks} or {everything}
    kinds = {advisory_key(f"write {_kind_of(name)}") for name in locks}
    timeout = f"{WRITE_LOCK_TIMEOUT_SECONDS}s" if wait else "1ms"
    statements = [
        f"SELECT set_config('lock_timeout', '{timeout}', true),"
        f" set_config('idle_in_transaction_session_timeout', '{_LONGEST_SILENCE_SECONDS}s', true)"
    ]
    # One order for all, so that no two transactions wait for each other.
    for key in [everything, *sorted(kinds), *sorted(exclusive - kinds - {everything})]:
        mode = "" if key in exclusive else "_shared"
        statements.append(f"SELECT pg_advisory_xact_lock{mode}({key})")
    return "; ".join(statements)


def version_of(value: object) -> str:
    """Return a short hash of plain values."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def require_version(seen: str | None, current: str, what: str) -> None:
    """Raise if `seen` is given and out of date. Call it in the transaction that writes."""
    if seen and seen != current:
        raise StaleError(f"Nothing was done: {what} changed after you loaded it. Check it again.")
