"""The tables of analyses, drafts, last visits and time spent."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base


class _MemberBugKey:
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), primary_key=True)
    bug_id: Mapped[int] = mapped_column(sa.ForeignKey("bug_case.bug_id"), primary_key=True)


class AnalysisDraft(_MemberBugKey, Base):
    __tablename__ = "draft"

    fields: Mapped[dict[str, Any]]
    saved_at: Mapped[datetime]


class ReadMarker(_MemberBugKey, Base):
    """The last comment and event that a member had seen when they last opened a bug."""

    __tablename__ = "look"

    last_comment: Mapped[int]
    last_event_id: Mapped[int]


class TimeSpent(Base):
    __tablename__ = "time_spent"

    id: Mapped[int] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    bug_id: Mapped[int] = mapped_column(sa.ForeignKey("bug_case.bug_id"), index=True)
    minutes: Mapped[int]
    logged_at: Mapped[datetime]
