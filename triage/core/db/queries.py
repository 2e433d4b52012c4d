"""Query helpers: counts that stop at a limit, and text search that agrees across databases."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from triage.core.db.base import db

COUNT_LIMIT = 1000


@dataclass(frozen=True)
class CappedCount:
    number: int = 0
    # True if counting stopped at the limit, so there are more than `number`.
    is_exceeded: bool = False

    def __add__(self, other: "CappedCount") -> "CappedCount":
        return CappedCount(self.number + other.number, self.is_exceeded or other.is_exceeded)

    def __bool__(self) -> bool:
        return self.number > 0

    def __str__(self) -> str:
        return f"{self.number:,}{'+' if self.is_exceeded else ''}"


def count_query_rows(query: sa.Select[Any] | sa.CompoundSelect[Any]) -> int:
    rows = query.order_by(None).subquery()
    return db.session.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()


def count_up_to(
    query: sa.Select[Any] | sa.CompoundSelect[Any], limit: int = COUNT_LIMIT
) -> CappedCount:
    found = count_query_rows(query.limit(limit + 1))
    return CappedCount(min(found, limit), found > limit)


def execute_bulk(statement: sa.Update | sa.Delete) -> None:
    """Update or delete rows without refreshing the objects that the session has loaded."""
    db.session.execute(statement, execution_options={"synchronize_session": False})


def insert_rows(table: sa.Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert rows that give every column, as text, a number, a boolean or a time."""
    if not rows:
        return
    if db.engine.dialect.name != "postgresql":
        db.session.execute(table.insert(), rows)
        return
    # As one JSON text, since psycopg converts rows and arrays value by value, in Python.
    statement = sa.text(
        f"INSERT INTO {table.name}"  # noqa: S608
        f" SELECT * FROM json_populate_recordset(NULL::{table.name}, CAST(:rows AS json))"
    )
    text = json.dumps(rows, ensure_ascii=False, default=lambda time: str(time.astimezone(UTC)))
    db.session.execute(statement, {"rows": text})


def contains(column: sa.SQLColumnExpression[str], word: str) -> sa.ColumnElement[bool]:
    """Return a case-insensitive substring condition. No character is a wildcard."""
    # LIKE and lower() fold only ASCII on SQLite, and depend on the locale on PostgreSQL.
    return column.regexp_match("".join(map(_in_any_case, word)))


def _in_any_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    letters = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(letters)}]" if len(letters) > 1 else re.escape(character)
