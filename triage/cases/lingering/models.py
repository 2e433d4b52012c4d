"""The table that records the last search for lingering bugs."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base


class SearchStatus(Base):
    """The state of the search for lingering bugs: a single row, created by the first search."""

    __tablename__ = "lingering_status"

    id: Mapped[int] = mapped_column(primary_key=True)
    # The settings of the latest attempt. Changing them triggers a search before the next day.
    settings: Mapped[str] = mapped_column(default="")
    attempted_at: Mapped[datetime | None]
    succeeded_at: Mapped[datetime | None]
    # When the listed bugs were last fetched by id.
    checked_at: Mapped[datetime | None]
    # Why the latest search failed.
    error: Mapped[str] = mapped_column(default="")
    # The search was stopped at a limit, so more bugs may match.
    is_cut: Mapped[bool] = mapped_column(default=False)
