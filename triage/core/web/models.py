"""Request counts for each caller and minute, shared between processes for rate limiting."""

import hmac
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base, db, transaction
from triage.core.settings import AppSettings, current_settings


class RequestCount(Base):
    __tablename__ = "request_count"

    minute: Mapped[datetime] = mapped_column(primary_key=True)
    # Hashed, because it may be an IP address.
    caller_hash: Mapped[str] = mapped_column(primary_key=True)
    requests: Mapped[int]


def add_requests(caller: str, minute: datetime, requests: int) -> int:
    """Add to the caller's count for `minute` and return the total. Delete earlier minutes."""
    secret = current_settings(AppSettings).secret_key.get_secret_value().encode()
    key = {"minute": minute, "caller_hash": hmac.new(secret, caller.encode(), "sha256").hexdigest()}
    with transaction():
        db.session.execute(sa.delete(RequestCount).where(RequestCount.minute < minute))
        count = db.session.get(RequestCount, key) or RequestCount(**key, requests=0)
        count.requests = total = count.requests + requests
        db.session.add(count)
    return total
