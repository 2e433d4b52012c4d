"""Creates test databases on SQLite or PostgreSQL, and inspects their rows."""

import os
import re
import shutil
import tempfile
import uuid
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from triage.core.db import Base, db

SERVER = os.environ.get("TRIAGE_TEST_POSTGRESQL")

needs_postgresql = pytest.mark.skipif(
    not SERVER, reason="It needs a PostgreSQL server; run it under .ci/with-postgresql."
)
into_both_kinds = pytest.mark.parametrize(
    "spare_url", ["sqlite", pytest.param("postgresql", marks=needs_postgresql)], indirect=True
)


@contextmanager
def new_database(folder, original=None, *, kind=None):
    """Yield the URL of an empty database, or of a copy of the one at `original`.

    It is a file in `folder`, unless TRIAGE_TEST_POSTGRESQL names a server and `kind` allows it.
    """
    source = original and sa.make_url(original).database
    if kind == "sqlite" or not SERVER:
        if source:
            shutil.copy(source, folder / "triage.db")
        yield f"sqlite:///{folder / 'triage.db'}"
        return
    url, name = sa.make_url(SERVER).set(drivername="postgresql+psycopg"), f"t{uuid.uuid4().hex}"
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {source or 'template1'}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
            for counts in Path(tempfile.gettempdir()).glob(f"perf-triage-{name}-*.requests"):
                counts.unlink()


def everything_stored():
    db.session.rollback()
    return {
        table.name: db.session.execute(table.select()).all()
        for table in Base.metadata.tables.values()
    }


@contextmanager
def rows_written():
    """Yield a counter, by table, of the rows that SQL inserts, updates or deletes."""
    written = Counter()

    def count(_connection, cursor, statement, *_rest):
        if match := re.match(r"(INSERT) INTO (\w+)|(?:UPDATE|DELETE FROM) (\w+)", statement):
            # SQLite counts an INSERT that returns something only once that has been fetched.
            written[match[2] or match[3]] += max(cursor.rowcount, 1 if match[1] else 0)

    sa.event.listen(db.engine, "after_cursor_execute", count)
    try:
        yield written
    finally:
        sa.event.remove(db.engine, "after_cursor_execute", count)


@contextmanager
def statements_run():
    """Yield a list that gathers the SQL of every engine, such as a visitor's own."""
    statements = []

    def note(_connection, _cursor, statement, *_rest):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield statements
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
