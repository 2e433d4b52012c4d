"""Database models for meetings, their agendas and their minutes."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.cases.models import Event
from triage.core.db import Base
from triage.people.accounts.models import Member


class AgendaItem(Base):
    __tablename__ = "agenda_item"

    meeting_id: Mapped[int] = mapped_column(sa.ForeignKey("meeting.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    bug_id: Mapped[int] = mapped_column(sa.ForeignKey("bug_case.bug_id"))
    is_deferred: Mapped[bool] = mapped_column(default=False)
    # On the agenda because it has no owner, not because of an analysis.
    is_returned: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # The event that deferred it. Earlier versions recorded none.
    deferral_id: Mapped[int | None]

    deferral: Mapped[Event | None] = relationship(
        primaryjoin="foreign(AgendaItem.deferral_id) == Event.id"
    )


class Meeting(Base):
    __tablename__ = "meeting"

    id: Mapped[int] = mapped_column(primary_key=True)
    chair_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"))
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    # The meeting's decisions are those on its bugs with decisions_after < id <= decisions_through.
    decisions_after: Mapped[int]
    decisions_through: Mapped[int | None]
    # The snapshot of the minutes, taken when the meeting ended. Earlier versions took none.
    minutes: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    chair: Mapped[Member] = relationship(lazy="joined", innerjoin=True)
    items: Mapped[list[AgendaItem]] = relationship(order_by=AgendaItem.position)


class MinutesSummary(Base):
    """A bug's summary at the time the meeting ended."""

    __tablename__ = "minutes_summary"

    meeting_id: Mapped[int] = mapped_column(sa.ForeignKey("meeting.id"), primary_key=True)
    bug_id: Mapped[int] = mapped_column(
        sa.ForeignKey("mirror_bug.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    summary: Mapped[str]
