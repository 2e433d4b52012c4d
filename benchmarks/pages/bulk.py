"""Inserts many rows directly through the database driver."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from triage.core.db import db


def is_sqlite() -> bool:
    return db.engine.dialect.name == "sqlite"


def insert_rows(table: sa.Table, rows: Iterable[Sequence[object]]) -> None:
    """Insert rows that hold a number, a string or None for each of the table's columns."""
    cursor = db.session.connection().connection.cursor()
    into = f"{table.name} ({', '.join(table.c.keys())})"
    if is_sqlite():
        marks = ", ".join("?" * len(table.c))
        cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)  # noqa: S608 - our names
        return
    with cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
