"""Inserts many rows, or a session's new objects, with one statement for each table."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

import pydantic_core
import sqlalchemy as sa
from sqlalchemy.orm import MANYTOONE, make_transient_to_detached

from triage.core.db.base import Base, UtcDateTime, db

Row = dict[str, Any]


@contextmanager
def inserting_in_bulk() -> Iterator[None]:
    """Insert the objects that the block adds as plain rows, at a fraction of a flush's cost.

    Queries in the block see them as usual, but they must not be used after it. They may be linked
    by many-to-one relationships only, and their defaults must be set in Python. Call it in a
    transaction.
    """
    session = db.session()
    attached: list[Base] = []
    changed: set[Base] = set()

    def insert_and_attach(*_event: object) -> None:
        changed.update(session.dirty)
        objects = _insert_new_objects()
        for each in objects:
            make_transient_to_detached(each)
        attached.extend(objects)
        session.add_all(objects)

    session.flush()
    sa.event.listen(session, "before_flush", insert_and_attach)
    try:
        yield
        if not session.dirty:  # No stored object links to the new ones, so none need be attached.
            with session.no_autoflush:
                _insert_new_objects()
        session.flush()
    finally:
        sa.event.remove(session, "before_flush", insert_and_attach)
        # The session does not know that their rows are new, so a rollback would not drop them.
        for each in filter(session.__contains__, attached):
            session.expunge(each)
    for each in filter(session.__contains__, changed if attached else ()):
        if links := [link for link, _, _ in _links(type(each))]:
            session.expire(each, links)


def set_defaults(new: Base) -> None:
    """Give an object that is not stored yet the values that its unset columns will get."""
    values = vars(new)
    for name, default in _defaults(type(new)):
        if values.get(name) is None:
            values[name] = default() if callable(default) else default


def insert_rows(table: sa.Table, rows: Sequence[Row]) -> None:
    """Insert rows that give every column. None of them may be binary. The rows are used up."""
    if not rows:
        return
    connection = db.session.connection()
    if connection.dialect.name != "postgresql":
        connection.execute(table.insert(), rows)
        return
    # As one JSON text, since psycopg converts rows and arrays value by value, in Python.
    for column in table.columns:
        if convert := _converter(column):
            name = column.name
            for row in rows:
                row[name] = convert(row[name])
    connection.execute(_insert_from_json(table), {"rows": pydantic_core.to_json(rows).decode()})


def _converter(column: sa.Column[Any]) -> Callable[[Any], object] | None:
    if isinstance(column.type, UtcDateTime):
        return _in_utc
    if isinstance(column.type, sa.JSON):
        # As text, since PostgreSQL cannot take apart JSON that holds a NUL or a lone surrogate.
        is_null = column.type.none_as_null
        return lambda value: None if value is None and is_null else json.dumps(value)
    return None


def _in_utc(moment: datetime | None) -> datetime | None:
    if moment is None or moment.tzinfo is UTC:
        return moment
    if moment.tzinfo is None:
        raise ValueError("A stored time needs a time zone.")
    return moment.astimezone(UTC)


@cache
def _insert_from_json(table: sa.Table) -> sa.Insert:
    fields = [
        sa.column(column.name, sa.Text if isinstance(column.type, sa.JSON) else column.type)
        for column in table.columns
    ]
    records = sa.func.json_to_recordset(sa.cast(sa.bindparam("rows", type_=sa.Text), sa.JSON))
    given = records.table_valued(*fields).render_derived(with_types=True)
    values = (sa.cast(given.c[column.name], column.type) for column in table.columns)
    return table.insert().from_select(list(table.columns), sa.select(*values))


def _insert_new_objects() -> list[Base]:
    """Insert the session's new objects, take them out of it, and return them."""
    session = db.session()
    objects: list[Base] = list(session.new)
    by_model = defaultdict(list)
    for each in objects:
        by_model[type(each)].append(each)
    # The ids come first, so that every row is complete even if two tables refer to each other.
    for model, group in by_model.items():
        table = _table_of(model)
        if (key := table.autoincrement_column) is not None:
            unnumbered = [each for each in group if vars(each).get(key.name) is None]
            for each, number in zip(unnumbered, _next_ids(key, len(unnumbered)), strict=True):
                vars(each)[key.name] = number
    for model in sorted(by_model, key=_insert_order):
        insert_rows(_table_of(model), _complete_rows(model, by_model[model]))
    for each in objects:
        session.expunge(each)
    return objects


def _complete_rows(model: type[Base], objects: list[Base]) -> list[Row]:
    """Fill in the objects' foreign keys and defaults, as a flush does, and return their rows."""
    names = _table_of(model).columns.keys()
    rows = []
    for each in objects:
        set_defaults(each)
        values = vars(each)
        for link, local, remote in _links(model):
            if link in values:
                values[local] = None if values[link] is None else getattr(values[link], remote)
        rows.append({name: values[name] for name in names})
    return rows


def _next_ids(key: sa.Column[int], count: int) -> Sequence[int]:
    connection, values = db.session.connection(), {"table": key.table.name, "key": key.name}
    if connection.dialect.name == "postgresql":
        taken = sa.text(
            "SELECT nextval((SELECT CAST(pg_get_serial_sequence(:table, :key) AS regclass)))"
            " FROM generate_series(1, :count)"
        )
        return connection.scalars(taken, values | {"count": count}).all()
    # SQLite has one writer at a time. It keeps a sequence for the tables that never reuse an id.
    highest = connection.scalar(sa.select(sa.func.max(key)))
    used = connection.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = :table"), values)
    first = max(highest or 0, used or 0) + 1
    return range(first, first + count)


@cache
def _links(model: type[Base]) -> list[tuple[str, str, str]]:
    """Return each many-to-one relationship's name, its foreign key and the column referred to."""
    return [
        (link.key, local.name, remote.name)
        for link in sa.inspect(model).relationships
        if link.direction is MANYTOONE and not link.viewonly
        for remote, local in link.synchronize_pairs
    ]


@cache
def _defaults(model: type[Base]) -> list[tuple[str, Any]]:
    def default_of(column: sa.Column[Any]) -> object:
        if not isinstance(default := column.default, sa.ColumnDefault):
            return None
        return partial(default.arg, None) if default.is_callable else default.arg

    return [(column.name, default_of(column)) for column in _table_of(model).columns]


def _table_of(model: type[Base]) -> sa.Table:
    return Base.metadata.tables[model.__tablename__]


@cache
def _insert_order(model: type[Base]) -> int:
    return Base.metadata.sorted_tables.index(_table_of(model))
