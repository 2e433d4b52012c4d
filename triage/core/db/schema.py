"""Creates and upgrades the tables, and checks that they match this version of the program."""

import logging
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from triage.core import clock
from triage.core.db.backups.files import write_backup
from triage.core.db.base import db, describe_database_error
from triage.core.db.engines import create_file, sqlite_file
from triage.core.db.locks import process_lock
from triage.core.db.models import Installation
from triage.core.db.revisions import (
    latest_revision,
    migrate,
    require_known_revision,
    stored_revision,
)
from triage.core.db.transactions import schema_transaction, transaction
from triage.lib.errors import InputError

log = logging.getLogger(__name__)


def installed_at() -> datetime:
    return db.session.execute(sa.select(Installation.installed_at)).scalar_one()


def upgrade_schema(*, on_backup: Callable[[Path], None] = lambda file: None) -> None:
    """Bring the database up to date, creating it if need be. SQLite is backed up first."""
    create_file(db.engine)
    with process_lock("upgrade", wait=True), schema_transaction(db.engine) as connection:
        require_known_revision(revision := stored_revision(connection))
        if revision != latest_revision():
            # Other writers are blocked by now, so the backup is complete.
            if revision and (file := sqlite_file(db.engine)):
                backup = Path(f"{file}.{revision}-{clock.now():%Y%m%dT%H%M%SZ}.backup")
                write_backup(db.engine, backup)
                on_backup(backup)
            migrate(connection)
    with transaction():
        if db.session.scalar(sa.select(Installation)) is None:
            db.session.add(Installation(installed_at=clock.now()))


def require_current_schema() -> None:
    if require_known_schema() != latest_revision():
        raise InputError("The database is from an earlier version; run `triage init` to upgrade.")


def require_known_schema() -> str:
    """Return the schema revision. Raise if there is none, or it is from a newer version."""
    if (revision := _revision()) is None:
        raise InputError("The database is not set up yet; run `triage init`.")
    require_known_revision(revision)
    return revision


def refuse_newer_schema() -> None:
    """Raise if the schema is newer. Only warn if the database is down: each write checks again."""
    try:
        require_known_revision(_revision())
    except sa.exc.OperationalError as error:
        log.warning("%s", describe_database_error(error))


def _revision() -> str | None:
    if (file := sqlite_file(db.engine)) and not file.exists():
        return None
    db.session.rollback()  # Never wait for a connection while holding one.
    with db.engine.connect() as connection:
        return stored_revision(connection)
