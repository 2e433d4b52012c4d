"""Reads a database's schema revision, and runs the Alembic migrations."""

from functools import cache

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from triage.lib.errors import InputError, WorkError

VERSION_TABLE = "alembic_version"

SELECT_REVISION = "SELECT version_num FROM alembic_version"


class SchemaChangedError(WorkError):
    """Another version of the program has changed the tables since this process started."""


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "triage:migrations")
    return config


@cache
def known_revisions() -> tuple[str, ...]:
    """Return all revisions, oldest first. Cached, so they match the code that is running."""
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    return tuple(script.revision for script in scripts)[::-1]


def latest_revision() -> str:
    return known_revisions()[-1]


def stored_revision(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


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
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
