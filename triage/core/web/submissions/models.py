"""Short-lived rows about submitted forms. Their responses and typed text are encrypted."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base


class Receipt(Base):
    """The record of a request that is in progress or finished, by which a repeat is detected."""

    __tablename__ = "receipt"

    key: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[datetime] = mapped_column(index=True)
    # Set in the action's own transaction, so it is right even after a crash.
    has_acted: Mapped[bool] = mapped_column(default=False)
    # The response, encrypted with a key derived from the request, so only a repeat can read it.
    answer: Mapped[str | None]


class UnsentForm(Base):
    """What a member typed into a form that was not sent, until they are back on its page."""

    __tablename__ = "unsent_form"

    id: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    kept_at: Mapped[datetime] = mapped_column(index=True)
    content: Mapped[str]
