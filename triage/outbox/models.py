from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.db import Base, stored_enum

MAIL_CHANNEL, CHAT_CHANNEL = "mail", "chat"

# Reasons for setting a mail or a post aside. Any other is the server's refusal.
NOTHING_LEFT = "There was nothing left to say."
SUPERSEDED = "A later digest took its place."
MAYBE_POSTED = "It may have been posted after the backup was made, and chat cannot be asked."


class MessageState(StrEnum):
    HELD = "held"  # Entered while writes were off; an admin sends or discards it.
    PENDING = "pending"
    FAILED = "failed"  # Refused for good; only a person starts it again.
    SENT = "sent"
    SET_ASIDE = "set_aside"  # Events overtook it.
    DISCARDED = "discarded"


# A message in one of these states holds up the later ones with its order key.
OPEN_STATES = (MessageState.HELD, MessageState.PENDING, MessageState.FAILED)


class Rank(IntEnum):
    """Lower ranks go first. Only a repair also passes messages with its own order key."""

    REPAIR = 0
    PERSON = 1
    ROUTINE = 2


class Message(Base):
    __tablename__ = "outbox"
    __table_args__ = (
        sa.Index(None, "channel", "state"),
        sa.Index(None, "channel", "order_key"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    channel: Mapped[str]
    order_key: Mapped[str]
    unique_key: Mapped[str] = mapped_column(unique=True)
    intent: Mapped[dict[str, Any]]
    rank: Mapped[int]
    state: Mapped[MessageState] = mapped_column(stored_enum(MessageState))
    attempts: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime]
    next_try_at: Mapped[datetime]
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    # Why it waits, failed or was set aside.
    reason: Mapped[str] = mapped_column(default="")
    # What the channel must know after a crash. Erased at the end, as it may quote a bug.
    notes: Mapped[dict[str, Any] | None]

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def is_stuck(self) -> bool:
        """Whether it goes nowhere until a person acts."""
        return self.state in (MessageState.HELD, MessageState.FAILED)
