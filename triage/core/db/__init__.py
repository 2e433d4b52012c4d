"""The database session, write transactions, and locks between processes."""

from triage.core.db.base import Base, db, describe_database_error, init_db, is_outage, stored_enum
from triage.core.db.locks import process_lock
from triage.core.db.transactions import rehearsal, transaction

__all__ = [
    "Base",
    "db",
    "describe_database_error",
    "init_db",
    "is_outage",
    "process_lock",
    "rehearsal",
    "stored_enum",
    "transaction",
]
