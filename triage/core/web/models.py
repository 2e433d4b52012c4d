"""Request counts for each caller and minute, shared between machines for rate limiting."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base, db


class RequestCount(Base):
    __tablename__ = "request_count"

    minute: Mapped[datetime] = mapped_column(primary_key=True)
    # The caller's hash, a space, and the machine that counted.
    caller_hash: Mapped[str] = mapped_column(primary_key=True)
    requests: Mapped[int]


def exchange_request_counts(minute: datetime, caller_hash: str, machine: int, requests: int) -> int:
    """Store this machine's count on PostgreSQL, and return the sum of the other machines' counts.

    It is no `transaction()`, since a page must not wait for the write lock.
    """
    own = f"{caller_hash} {machine}"
    store = insert(RequestCount).values(minute=minute, caller_hash=own, requests=requests)
    store = store.on_conflict_do_update(
        index_elements=["minute", "caller_hash"],
        set_={"requests": sa.func.greatest(RequestCount.requests, requests)},
    )
    others = sa.select(sa.func.sum(RequestCount.requests)).where(
        RequestCount.minute == minute,
        RequestCount.caller_hash.startswith(caller_hash),
        RequestCount.caller_hash != own,
    )
    db.session.rollback()  # Never wait for a connection while holding one.
    with db.engine.begin() as connection:
        connection.exec_driver_sql(
            "SET LOCAL lock_timeout = 100; SET LOCAL synchronous_commit = off"
        )
        connection.execute(sa.delete(RequestCount).where(RequestCount.minute < minute))
        connection.execute(store)
        return connection.scalar(others) or 0
