"""Reads and sets id sequences, so that a copied database never reuses a deleted row's id."""

import sqlalchemy as sa

_SQLITE_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_SQLITE_TABLES = sa.table("sqlite_master", sa.column("name"), sa.column("sql"))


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
