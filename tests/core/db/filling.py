"""Makes up and reads rows from the stored tables alone, so new tables need nothing here."""

from datetime import date, datetime

import sqlalchemy as sa

from triage.core.db.engines import other_database
from triage.core.db.revisions import stored_revision

_reflected = {}
_SAMPLES = {
    sa.Boolean: True,
    sa.Integer: 1,
    sa.Float: 0.1,
    sa.DateTime: datetime(2026, 3, 4, 5, 6, 7, 890123),  # noqa: DTZ001 - stored without a zone
    sa.Date: date(2026, 3, 4),
    sa.JSON: {"text": "é\n", "nothing": None},
    sa.LargeBinary: b"\0\xff",
    sa.String: "é 🐌",
}


def tables_of(connection):
    """Reflect the tables. That is slow, so it is done once for each version of the schema."""
    names = tuple(sa.inspect(connection).get_table_names())
    key = (connection.dialect.name, stored_revision(connection), names)
    if key not in _reflected:
        metadata = sa.MetaData()
        metadata.reflect(connection)
        _reflected[key] = metadata.sorted_tables
    return _reflected[key]


def fill_empty_tables(connection):
    for table in tables_of(connection):
        if connection.execute(table.select()).first() is None:
            row = {column.name: _sample(connection, column) for column in table.columns}
            connection.execute(table.insert(), row)


def _sample(connection, column):
    for key in column.foreign_keys:
        return connection.scalar(sa.select(sa.func.min(key.column)))
    return next(value for kind, value in _SAMPLES.items() if isinstance(column.type, kind))


def rows_at(url):
    """By table, in an order that is the same on both kinds. SQL's null differs from JSON's."""
    with other_database(url) as engine, engine.connect() as connection:
        return {table.name: _rows(connection, table) for table in tables_of(connection)}


def _rows(connection, table):
    nulls = (c.is_(None).label(f"{c.name} is null") for c in table.c if isinstance(c.type, sa.JSON))
    rows = connection.execute(sa.select(table, *nulls)).mappings()
    return sorted(map(dict, rows), key=lambda row: [str(row[c.name]) for c in table.primary_key])
