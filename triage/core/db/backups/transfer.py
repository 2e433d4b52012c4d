"""Copies all tables between SQLite and PostgreSQL databases, using the reflected schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.schema import AddConstraint, DropConstraint

from triage.core.db.revisions import VERSION_TABLE, migrate, stored_revision
from triage.lib.errors import WorkError

_SQLITE_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_SQLITE_TABLES = sa.table("sqlite_master", sa.column("name"), sa.column("sql"))

# Row counts by table name.
Counts = dict[str, int]

_BATCH_SIZE = 500


def last_issued_id(connection: sa.Connection, table: sa.Table) -> int:
    """Return the highest id that the table's sequence has issued, or 0 if it has none."""
    if sequence := _sequence_of(connection, table):
        last = sa.text("SELECT pg_sequence_last_value(CAST(:sequence AS regclass))")
        return connection.scalar(last, {"sequence": sequence}) or 0
    if _has_sqlite_counter(connection, table):
        query = sa.select(_SQLITE_COUNTERS.c.seq).filter_by(name=table.name)
        return connection.scalar(query) or 0
    return 0


def set_last_issued_id(connection: sa.Connection, table: sa.Table, number: int) -> None:
    """Make new ids start above both `number` and every existing id."""
    sequence = _sequence_of(connection, table)
    if not (sequence or _has_sqlite_counter(connection, table)):
        return
    [column] = table.primary_key
    number = max(number, connection.scalar(sa.select(sa.func.max(column))) or 0)
    if not number:
        return
    if sequence:
        setting = sa.text("SELECT setval(CAST(:sequence AS regclass), :number)")
        connection.execute(setting, {"sequence": sequence, "number": number})
    else:
        connection.execute(_SQLITE_COUNTERS.delete().filter_by(name=table.name))
        connection.execute(_SQLITE_COUNTERS.insert().values(name=table.name, seq=number))


def _sequence_of(connection: sa.Connection, table: sa.Table) -> str | None:
    if connection.dialect.name != "postgresql" or len(table.primary_key) != 1:
        return None
    [column] = table.primary_key
    name = connection.dialect.identifier_preparer.format_table(table)
    sequence = sa.func.pg_get_serial_sequence(name, column.name, type_=sa.Text)
    found: str | None = connection.scalar(sa.select(sequence))
    return found


def _has_sqlite_counter(connection: sa.Connection, table: sa.Table) -> bool:
    if connection.dialect.name != "sqlite":
        return False
    definition = sa.select(_SQLITE_TABLES.c.sql).filter_by(name=table.name)
    return "AUTOINCREMENT" in connection.execute(definition).scalar_one()


class _JsonText(sa.types.UserDefinedType[str]):
    """JSON as raw text. Once parsed, its `null` could not be distinguished from SQL's NULL."""

    cache_ok = True

    def column_expression(self, colexpr: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
        return sa.cast(colexpr, sa.Text)


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Yield a connection that sees a consistent snapshot and blocks no writer."""
    with engine.connect() as connection:
        if connection.dialect.name == "postgresql":
            connection.execution_options(isolation_level="REPEATABLE READ")
        with connection.begin():
            yield connection


def transfer(source: sa.Connection, target: sa.Connection) -> Counts:
    """Copy the schema revision and rows of `source` to `target`, which must lack our tables."""
    others = table_names(target)
    migrate(target, stored_revision(source) or "base")
    names = table_names(target) - others
    if missing := names - table_names(source):
        raise WorkError(f"The table {min(missing)} is missing.")
    originals, copies = _reflect(source, names), _reflect(target, names)
    # Without foreign keys, rows can be inserted in any order. Restoring them checks every row.
    foreign_keys = _drop_foreign_keys(target, list(copies.values()))
    for name, copy in copies.items():
        original = originals[name]
        if set(original.c.keys()) != set(copy.c.keys()):
            raise WorkError(f"The table {name} has been altered by hand.")
        _copy_rows(source, original, target, copy)
        set_last_issued_id(target, copy, last_issued_id(source, original))
    for key in foreign_keys:
        target.execute(AddConstraint(key))
    counts = count_rows(target, names)
    for name, expected in count_rows(source, names).items():
        if counts[name] != expected:
            raise WorkError(f"Of {expected:,} rows of the table {name}, {counts[name]:,} arrived.")
    return counts


def table_names(connection: sa.Connection) -> set[str]:
    return set(sa.inspect(connection).get_table_names()) - {VERSION_TABLE}


def count_rows(connection: sa.Connection, names: set[str]) -> Counts:
    count = sa.select(sa.func.count())
    return {
        name: connection.execute(count.select_from(sa.table(name))).scalar_one()
        for name in sorted(names)
    }


def is_installation(connection: sa.Connection) -> bool:
    return {VERSION_TABLE, "installation"} <= set(sa.inspect(connection).get_table_names())


def drop_tables(connection: sa.Connection, names: set[str]) -> None:
    tables = list(_reflect(connection, names).values())
    _drop_foreign_keys(connection, tables)
    for table in tables:
        table.drop(connection)


def _reflect(connection: sa.Connection, names: set[str]) -> dict[str, sa.Table]:
    metadata = sa.MetaData()
    sa.event.listen(metadata, "column_reflect", _keep_json_as_text)
    metadata.reflect(connection, only=sorted(names), resolve_fks=False)
    return dict(metadata.tables)


def _keep_json_as_text(_inspector: Any, _table: sa.Table, column: ReflectedColumn) -> None:
    if isinstance(column["type"], sa.JSON):
        column["type"] = _JsonText()


def _copy_rows(
    source: sa.Connection, original: sa.Table, target: sa.Connection, copy: sa.Table
) -> None:
    target.execute(copy.delete())  # Rows that the migrations inserted.
    with source.execute(original.select().execution_options(yield_per=_BATCH_SIZE)) as result:
        for rows in result.mappings().partitions():
            target.execute(copy.insert(), [dict(row) for row in rows])


def _drop_foreign_keys(
    connection: sa.Connection, tables: list[sa.Table]
) -> list[sa.ForeignKeyConstraint]:
    if connection.dialect.name == "sqlite":
        return []  # The connection has them switched off.
    keys = [key for table in tables for key in table.foreign_key_constraints]
    for key in keys:
        connection.execute(DropConstraint(key))
    return keys
