"""Connection options and timeouts for SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPIConnection

from triage.core.db.pool import ConnectionPool
from triage.lib.errors import InputError

# How long a writer waits for the write lock.
WRITE_LOCK_TIMEOUT_SECONDS = 60
_WAIT_WHILE_BUSY = f"PRAGMA busy_timeout = {WRITE_LOCK_TIMEOUT_SECONDS * 1000}"

# To PostgreSQL, for each process. They are opened as needed.
DEFAULT_CONNECTIONS = 16
_APPLICATION_NAME = "perf-triage"

# Either end gives up on the other after a minute of silence. For the server, that frees the
# locks of a machine that vanished without closing its connections.
_CLIENT_OPTIONS = {
    "application_name": _APPLICATION_NAME,
    "client_encoding": "utf8",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SERVER_OPTIONS = """
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 60000
"""


def engine_options(url: str, connections: int = DEFAULT_CONNECTIONS) -> dict[str, Any]:
    # Parameters stay out of errors, since they hold bug text and password hashes.
    options: dict[str, Any] = {"hide_parameters": True, "pool_use_lifo": True}
    if url.startswith("sqlite"):
        return options | {"pool_size": connections, "max_overflow": -1}
    if find_spec("psycopg") is None:
        raise InputError("PostgreSQL needs the extra `postgresql`; install Perf Triage with it.")
    given = sa.make_url(url).query
    return options | {
        "poolclass": ConnectionPool,
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": 1,  # Then it tries again.
        "pool_pre_ping": True,
        "connect_args": {key: value for key, value in _CLIENT_OPTIONS.items() if key not in given},
        # Overrides the server's default: a writer must see what the previous one committed.
        "isolation_level": "READ COMMITTED",
    }


def prepare_engine(engine: sa.Engine) -> None:
    if sqlite_file(engine):
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    else:
        sa.event.listen(engine, "connect", _configure_postgresql)


@contextmanager
def other_database(url: str) -> Iterator[sa.Engine]:
    """Yield an engine for a database other than the application's own."""
    engine = sa.create_engine(url, **engine_options(url))
    prepare_engine(engine)
    try:
        yield engine
    finally:
        engine.dispose()


def sqlite_file(engine: sa.Engine) -> Path | None:
    url = engine.url
    return Path(url.database) if url.drivername == "sqlite" and url.database else None


def create_file(engine: sa.Engine) -> None:
    """Create the SQLite file with mode 600. By default SQLite makes it world-readable."""
    if (file := sqlite_file(engine)) and not file.exists():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
        except OSError as error:
            raise InputError(f"Cannot create {file}: {error.strerror}.") from None


def is_in_use(engine: sa.Engine) -> bool:
    """Return whether another Perf Triage process has the database open. `engine` must be idle."""
    engine.dispose()
    if file := sqlite_file(engine):
        return file.exists() and _is_open_elsewhere(file)
    others = sa.text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name = current_setting('application_name') AND pid != pg_backend_pid()"
    )
    with engine.connect() as connection:
        return bool(connection.scalar(others))


def _is_open_elsewhere(file: Path) -> bool:
    # In WAL mode, each connection holds a shared lock for as long as it is open.
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as probe:
        try:
            probe.execute("PRAGMA locking_mode = EXCLUSIVE")
            probe.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def _configure_postgresql(connection: DBAPIConnection, _record: object) -> None:
    with closing(connection.cursor()) as cursor:
        cursor.execute(_SERVER_OPTIONS)
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # We send BEGIN ourselves.
    connection.execute(_WAIT_WHILE_BUSY)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    # Otherwise the text of a bug that became private would stay in the file's free pages.
    connection.execute("PRAGMA secure_delete = ON")


def _begin_sqlite(connection: sa.Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("writing"):
        connection.exec_driver_sql("BEGIN")
    elif options.get("wait", True):
        # Upgrading a read transaction would fail at once instead of waiting for the lock.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("PRAGMA busy_timeout = 0")
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        finally:
            if not connection.invalidated:
                connection.exec_driver_sql(_WAIT_WHILE_BUSY)
