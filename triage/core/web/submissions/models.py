"""Short-lived rows about forms. What they hold of a page or a form is encrypted."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base


class Receipt(Base):
    """A request that is being answered, or was."""

    __tablename__ = "receipt"

    key: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[datetime] = mapped_column(index=True)
    # Set in the action's own transaction, so it is right even after a crash.
    has_acted: Mapped[bool] = mapped_column(default=False)
    # Its key comes from the request, which is not stored: only a repeat can read it.
    answer: Mapped[str | None]


class UnsentForm(Base):
    """What a member typed into a form that was not sent, until they are back on its page."""

    __tablename__ = "unsent_form"

    id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    kept_at: Mapped[datetime] = mapped_column(index=True)
    content: Mapped[str]
