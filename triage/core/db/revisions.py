"""Reads a database's schema revision, and runs the Alembic migrations."""

from functools import cache
from pathlib import Path

import sqlalchemy as sa

from triage.lib.errors import InputError, WorkError

VERSION_TABLE = "alembic_version"

SELECT_REVISION = "SELECT version_num FROM alembic_version"

_MIGRATIONS = Path(__file__).parents[2] / "migrations"


class SchemaChangedError(WorkError):
    """Another version of the program has changed the tables since this process started."""


@cache
def known_revisions() -> tuple[str, ...]:
    """Return all revisions, oldest first. Cached, so they match the code that is running."""
    scripts = (_MIGRATIONS / "versions").glob("[0-9]*.py")
    return tuple(sorted(script.name.partition("_")[0] for script in scripts))


def latest_revision() -> str:
    return known_revisions()[-1]


def stored_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.exec_driver_sql(SELECT_REVISION).scalar_one_or_none()
    return revision


def require_known_revision(revision: str | None) -> None:
    if revision and revision not in known_revisions():
        raise InputError("The database is from a newer version; upgrade Perf Triage to use it.")


def require_unchanged_schema(revision: str | None) -> None:
    if revision != latest_revision():
        raise SchemaChangedError(
            "The database belongs to another version of Perf Triage, so this process changes "
            "nothing. Run `triage init` with the newer version, and restart with that."
        )


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Upgrade to `revision` inside the connection's transaction."""
    # Imported late, because it is slow to load and few commands migrate.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "triage:migrations")
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
