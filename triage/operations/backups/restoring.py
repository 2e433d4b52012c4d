"""Restores a backup, and guards against resending messages that were sent after it was made."""

from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa

from triage.cases import writes
from triage.cases.sync.models import SyncStatus
from triage.core import clock
from triage.core.db import db, process_lock
from triage.core.db.backups.files import (
    DamagedBackupError,
    has_checksum,
    is_database_file,
    open_backup,
)
from triage.core.db.backups.loading import NotEmptyError, load_installation
from triage.core.db.backups.transfer import Counts
from triage.core.db.backups.verification import find_unknown_enum_value
from triage.core.db.engines import create_file, is_in_use
from triage.core.outbox.models import (
    CHAT_CHANNEL,
    EMAIL_CHANNEL,
    MAYBE_POSTED,
    Message,
    MessageState,
)
from triage.lib.errors import InputError
from triage.pulls.bot import writes as forge_writes


def restore_backup(file: Path, *, force: bool = False) -> Counts:
    """Restore the backup. `force` replaces even a database that is in use, not empty or newer."""
    if is_database_file(file, db.engine):
        raise InputError(f"{file} is the database itself.")
    with open_backup(file) as source, ExitStack() as locks:
        if not force and is_in_use(db.engine):
            raise InputError("The database is in use. Stop the service first, or pass --force.")
        create_file(db.engine)
        # Wait for running deliveries, or they would record their results on the restored rows.
        for channel in (writes.CHANNEL, EMAIL_CHANNEL, CHAT_CHANNEL, forge_writes.CHANNEL):
            locks.enter_context(process_lock(channel, wait=True))
        try:
            with load_installation(source, db.engine, replace=force) as (target, counts):
                if not has_checksum(file) and (damage := find_unknown_enum_value(target)):
                    raise DamagedBackupError(file, damage)
                _mark_outbox_attempted(target)
                # Only a full sync finds every bug that has been restricted since.
                target.execute(sa.update(SyncStatus).values(attempted_at=None, swept_at=None))
        except NotEmptyError:
            raise InputError("The database is not empty; --force replaces all of it.") from None
    return counts


def _mark_outbox_attempted(target: sa.Connection) -> None:
    """Mark pending messages as attempted, so that delivery checks whether they were sent."""
    pending = sa.update(Message).where(Message.state == MessageState.PENDING)
    target.execute(
        pending.where(Message.channel == CHAT_CHANNEL).values(
            state=MessageState.SET_ASIDE, reason=MAYBE_POSTED, finished_at=clock.now()
        )
    )
    target.execute(pending.where(Message.attempts == 0).values(attempts=1))
