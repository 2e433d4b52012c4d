"""The database session, write transactions, and locks between processes."""

from triage.core.db.base import Base, db, describe_database_error, init_db, is_outage, stored_enum
from triage.core.db.locks import process_lock
from triage.core.db.transactions import dry_run_transaction, transaction

__all__ = [
    "Base",
    "db",
    "describe_database_error",
    "dry_run_transaction",
    "init_db",
    "is_outage",
    "process_lock",
    "stored_enum",
    "transaction",
]
