"""Tables of aggregates, which can be rebuilt from the audit trail at any time."""

from datetime import date
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base


class Grain(StrEnum):
    DAY = "d"
    MONTH = "m"


class Scope(Base):
    """A component, a whole product (empty component), or everything (both empty)."""

    __tablename__ = "insight_scope"
    __table_args__ = (sa.UniqueConstraint("product", "component"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    product: Mapped[str]
    component: Mapped[str]


class Sum(Base):
    """The total of equal facts. A fact is in six rows: by day and by month, in three scopes."""

    __tablename__ = "insight_sum"
    __table_args__ = ({"sqlite_with_rowid": False},)

    scope_id: Mapped[int] = mapped_column(primary_key=True)
    grain: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[int] = mapped_column(primary_key=True)
    measure: Mapped[str] = mapped_column(primary_key=True)
    # For a month, its first day.
    day: Mapped[date] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    amount: Mapped[int]


class BugContribution(Base):
    """One bug's contribution to the sums, kept to be subtracted when the bug changes."""

    __tablename__ = "insight_share"

    bug_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The component. None for a restricted bug, which adds nothing.
    scope_id: Mapped[int | None]
    is_fixed: Mapped[bool]
    # All events up to this ID, of any bug, had been stored when this was computed.
    as_of_event: Mapped[int]
    # Rows of day, measure, key, owner and amount.
    facts: Mapped[list[list[str | int]]] = mapped_column(sa.JSON)


class Cursor(Base):
    """How far the audit trail has been aggregated. The migration creates the only row."""

    __tablename__ = "insight_cursor"

    id: Mapped[int] = mapped_column(primary_key=True)
    # The rules' version and the time zone with which the sums were computed.
    recipe: Mapped[str]
    last_event_id: Mapped[int]
    last_time_spent_id: Mapped[int]
