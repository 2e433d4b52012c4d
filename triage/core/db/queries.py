"""Query helpers: fast reads, capped counts, and text search that agrees across databases."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import QueryableAttribute

from triage.core.db.base import Base, db
from triage.core.db.compiled_statements import reusing_compiled

COUNT_LIMIT = 1000


def fetch(statement: sa.Executable, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    """Run a statement with the values of its `bindparam`s, and return plain rows, never objects.

    Building a statement costs many times as much as running it, so build those of a busy page
    once: at import, or in a function under `functools.cache`.
    """
    session = db.session()
    session.flush()
    options = reusing_compiled(statement, values)
    return session.connection().execute(statement, values, execution_options=options)


def is_one_of(column: QueryableAttribute[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """Return `IN` for fixed values. SQLAlchemy would rewrite a plain `in_` at every execution."""
    return column.in_([sa.literal(value, column.type) for value in values])


def is_among(column: sa.SQLColumnExpression[Any], ids: Collection[int]) -> sa.ColumnElement[bool]:
    """Return `IN` for many ids, as one value. psycopg would parse a placeholder for each."""
    if db.engine.dialect.name != "postgresql":
        return column.in_(ids)
    array = sa.literal(f"{{{','.join(map(str, ids))}}}")
    return column == sa.any_(sa.cast(array, postgresql.ARRAY(sa.Integer)))


@dataclass(frozen=True)
class CappedCount:
    number: int = 0
    # True if counting stopped at the limit, so there are more than `number`.
    is_exceeded: bool = False

    @classmethod
    def of(cls, found: int, limit: int = COUNT_LIMIT) -> Self:
        """Convert the count of a query that was limited to `limit + 1` rows."""
        return cls(min(found, limit), found > limit)

    def __add__(self, other: "CappedCount") -> "CappedCount":
        return CappedCount(self.number + other.number, self.is_exceeded or other.is_exceeded)

    def __bool__(self) -> bool:
        return self.number > 0

    def __str__(self) -> str:
        return f"{self.number:,}{'+' if self.is_exceeded else ''}"


def count_of(query: sa.Select[Any] | sa.CompoundSelect[Any]) -> sa.ScalarSelect[int]:
    """Return the number of the query's rows as a column, so that one statement can hold several."""
    return sa.select(sa.func.count()).select_from(query.order_by(None).subquery()).scalar_subquery()


def count_query_rows(query: sa.Select[Any] | sa.CompoundSelect[Any]) -> int:
    return db.session.execute(sa.select(count_of(query))).scalar_one()


def count_up_to(
    query: sa.Select[Any] | sa.CompoundSelect[Any], limit: int = COUNT_LIMIT
) -> CappedCount:
    return CappedCount.of(count_query_rows(query.limit(limit + 1)), limit)


def execute_bulk(statement: sa.Update | sa.Delete) -> None:
    """Update or delete rows without refreshing the objects that the session has loaded."""
    db.session.execute(statement, execution_options={"synchronize_session": False})


def upsert_into(model: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that has `on_conflict_do_update`, for the database in use."""
    return (sqlite.insert if db.engine.dialect.name == "sqlite" else postgresql.insert)(model)


def insert_returning_ids(
    model: type[Base], rows: Sequence[dict[str, Any]], *, by: str
) -> dict[Any, int]:
    """Insert rows without making objects. Return their IDs by the values of a unique column."""
    table = Base.metadata.tables[model.__tablename__]
    insert = table.insert().returning(table.c[by], table.c.id)
    return dict(db.session.execute(insert, rows).all())


def contains(column: sa.SQLColumnExpression[str], word: str) -> sa.ColumnElement[bool]:
    """Return a case-insensitive substring condition. No character is a wildcard."""
    # LIKE and lower() fold only ASCII on SQLite, and depend on the locale on PostgreSQL.
    return column.regexp_match("".join(map(_in_any_case, word)))


def _in_any_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    letters = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(letters)}]" if len(letters) > 1 else re.escape(character)
