"""Loads a whole installation into a database in one transaction, for a restore or a copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import sqlalchemy as sa

from triage.core.db.backups.transfer import (
    Counts,
    count_rows,
    drop_tables,
    is_installation,
    table_names,
    transfer,
)
from triage.core.db.engines import create_file
from triage.core.db.revisions import VERSION_TABLE, known_revisions, migrate, stored_revision
from triage.core.db.transactions import schema_transaction
from triage.lib.errors import InputError


class NotEmptyError(InputError):
    pass


@contextmanager
def load_installation(
    source: sa.Connection, engine: sa.Engine, *, replace: bool = False
) -> Iterator[tuple[sa.Connection, Counts]]:
    """Copy `source` into the database and migrate it. The block runs in the same transaction."""
    create_file(engine)
    with schema_transaction(engine) as target:
        _clear(target, replace)
        counts = transfer(source, target)
        migrate(target)
        yield target, counts


def _clear(target: sa.Connection, replace: bool) -> None:
    if not (present := table_names(target)):
        return
    if not is_installation(target):
        raise InputError("The target holds another program's tables; use an empty database.")
    revision = stored_revision(target)
    # We cannot tell which tables belong to a newer version, so assume that all do.
    fresh = _fresh_counts(revision) if revision in known_revisions() else dict.fromkeys(present, 0)
    own_tables = present & fresh.keys()
    if not replace:
        counts = count_rows(target, own_tables - {"installation"})
        if any(rows > fresh[name] for name, rows in counts.items()):
            raise NotEmptyError("The target database is not empty.")
    drop_tables(target, own_tables | {VERSION_TABLE})


@cache
def _fresh_counts(revision: str) -> Counts:
    """Return the row count of each table in a new database at that revision."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        migrate(scratch, revision)
        return count_rows(scratch, table_names(scratch))
