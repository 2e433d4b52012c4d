"""The code diffs that were uploaded to the service."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.benchmarks.models import NEVER_RENUMBERED, Project, System, erased_with
from triage.core.db import Base
from triage.toolkit.codediff.summary import IN_PART


class StoredCodeDiff(Base):
    __tablename__ = "code_diff"
    __table_args__ = (sa.UniqueConstraint("project_id", "commit", "system_id"), NEVER_RENUMBERED)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(erased_with("project.id"))
    system_id: Mapped[int] = mapped_column(erased_with("project_system.id"), index=True)
    commit: Mapped[str]
    uploaded_at: Mapped[datetime] = mapped_column(index=True)
    # What lists and the bot need, so that they unpack nothing. The summary is Markdown.
    is_clean: Mapped[bool]
    headline: Mapped[str]
    summary: Mapped[str]

    project: Mapped[Project] = relationship()
    system: Mapped[System] = relationship(lazy="joined", innerjoin=True)

    @property
    def is_partial(self) -> bool:
        """It has no diffs, but its inputs could not show all their data."""
        return IN_PART in self.headline


class CodeDiffPiece(Base):
    __tablename__ = "code_diff_piece"

    code_diff_id: Mapped[int] = mapped_column(erased_with("code_diff.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes] = mapped_column(sa.LargeBinary)
