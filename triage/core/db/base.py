"""The declarative base, column types and the application's session."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar, TypeGuard, cast

import sqlalchemy as sa
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import DeclarativeBase

from triage.core.db.engines import engine_options, prepare_engine

_LOCK_NOT_AVAILABLE = "55P03"


class UtcDateTime(sa.TypeDecorator[datetime]):
    """Stores and returns UTC. SQLite would otherwise drop the zone and keep the digits."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            raise ValueError("A stored time needs a time zone.")
        return value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # Named constraints, because a migration on SQLite cannot alter a nameless one.
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: sa.Text,
        datetime: UtcDateTime,
        list[str]: sa.JSON,
        dict[str, Any]: sa.JSON(none_as_null=True),
    }


db = SQLAlchemy(metadata=Base.metadata)


def stored_enum(members: type[StrEnum]) -> sa.Enum:
    """Return a column type that stores values as text, so a new member needs no migration."""
    return sa.Enum(
        members,
        native_enum=False,
        length=32,
        values_callable=lambda enum: [member.value for member in enum],
    )


def init_db(app: Flask, url: str) -> None:
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = engine_options(url)
    db.init_app(app)
    with app.app_context():
        prepare_engine(db.engine)


def limit_connections(app: Flask, connections: int) -> None:
    """Replace the application's idle engine by one with a pool of this size."""
    url = app.config["SQLALCHEMY_DATABASE_URI"]
    engine = sa.create_engine(url, **engine_options(url, connections))
    prepare_engine(engine)
    with app.app_context():
        cast(dict[None, sa.Engine], db.engines)[None] = engine


def driver_message(error: sa.exc.DBAPIError) -> str:
    """Return the driver's first line, which contains no statement, value or password."""
    return str(error.orig).strip().partition("\n")[0].rstrip(".")


def describe_database_error(error: sa.exc.DBAPIError) -> str:
    return f"The database cannot be used: {driver_message(error)}."


def is_outage(error: Exception) -> TypeGuard[sa.exc.DBAPIError]:
    """Return whether the database is full, busy or unreachable, as opposed to a bug."""
    if not isinstance(error, sa.exc.DBAPIError):
        return False
    return isinstance(error, sa.exc.OperationalError) or error.connection_invalidated


def is_busy(error: sa.exc.DBAPIError) -> bool:
    """Return whether the statement gave up on a lock that another writer holds."""
    is_sqlite_busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    return is_sqlite_busy or getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE


@contextmanager
def app_context(app: Flask) -> Iterator[Flask]:
    """Enter the app context for work outside a request, and close all connections afterwards."""
    with app.app_context():
        try:
            yield app
        finally:
            db.session.remove()
            db.engine.dispose()
