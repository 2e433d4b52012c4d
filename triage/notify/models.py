import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.db import Base


class NoticeCursor(Base):
    """How far the audit trail has been read for notices. Its one row comes with the migration."""

    __tablename__ = "notice_cursor"

    id: Mapped[int] = mapped_column(primary_key=True)
    last_event_id: Mapped[int]
    # Earlier assignments whose notice waits until their send-back has reached Bugzilla.
    held_event_ids: Mapped[list[int]] = mapped_column(
        sa.JSON(none_as_null=True), default=list, server_default="[]"
    )


class PoolWarning(Base):
    """A risk that the coordinators were told of. It is deleted when the risk has passed."""

    __tablename__ = "pool_warning"
    # SQLite would reuse a number, which the keys of earlier notices hold.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    risk_key: Mapped[str] = mapped_column(unique=True)
