"""Loads a small list of rows as one column, so that one statement can return several lists.

The database packs the rows as JSON, and msgspec unpacks them into typed, hashable values.
"""

from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from triage.core.db.base import Base, UtcDateTime

T = TypeVar("T")


class NestedRow(msgspec.Struct, frozen=True, array_like=True):
    """The base of row types. A JSON column arrives as its text."""


def select_fields(
    row_type: type[NestedRow], model: type[Base], **columns: sa.SQLColumnExpression[Any]
) -> sa.Select[*tuple[Any, ...]]:
    """Select each field of `row_type`: from `columns`, or else the model's column of that name."""
    names = row_type.__struct_fields__
    selected = (columns[name] if name in columns else getattr(model, name) for name in names)
    return sa.select(*selected).select_from(model)


def nested_rows(row_type: type[T], query: sa.Select[*tuple[Any, ...]]) -> sa.Label[list[T]]:
    """Return a column that holds the query's rows, in order. It cannot refer to the outer row."""
    rows = sa.select(_JsonRows(*query.subquery().c)).scalar_subquery()
    return sa.type_coerce(rows, _RowList(row_type)).label(None)


class _RowList(sa.TypeDecorator[list[Any]]):
    impl = sa.Text
    cache_ok = True

    def __init__(self, row_type: Any) -> None:
        super().__init__()
        self.row_type = row_type
        # Not strict, because SQLite gives booleans as numbers, and floats as text.
        self._decoder = msgspec.json.Decoder(list[row_type], strict=False)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> list[Any]:
        return self._decoder.decode(value) if value else []


class _JsonRows(FunctionElement[str]):
    """Aggregates its columns into the text of a JSON array, with an array for each row."""

    inherit_cache = True


@compiles(_JsonRows, "sqlite")
def _for_sqlite(rows: _JsonRows, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite's JSON would round a float to 15 digits.
    formats = {UtcDateTime: "{} || 'Z'", sa.Float: "quote({})"}
    return f"json_group_array(json_array({_values(rows, formats, compiler, options)}))"


@compiles(_JsonRows, "postgresql")
def _for_postgresql(rows: _JsonRows, compiler: SQLCompiler, **options: Any) -> str:
    formats = {UtcDateTime: "(to_json({}) #>> ARRAY[]::text[]) || 'Z'", sa.JSON: "{}::text"}
    return f"json_agg(json_build_array({_values(rows, formats, compiler, options)}))::text"


def _values(
    rows: _JsonRows, formats: dict[Any, str], compiler: SQLCompiler, options: dict[str, Any]
) -> str:
    def value(column: sa.ColumnElement[Any]) -> str:
        matching = (text for kind, text in formats.items() if isinstance(column.type, kind))
        return next(matching, "{}").format(compiler.process(column, **options))

    return ", ".join(map(value, rows.clauses))
