"""The database session, write transactions, and locks between processes."""

from triage.db.base import Base, db, describe_database_error, init_db, is_outage, stored_enum
from triage.db.locks import process_lock
from triage.db.transactions import rehearsal, transaction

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
