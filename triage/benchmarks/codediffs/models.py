"""The model for code diffs that were uploaded to the service."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.benchmarks.models import NEVER_REUSE_IDS, Project, System, cascading_key
from triage.core.db import Base
from triage.core.db.stored_files import FileStore
from triage.toolkit.codediff.summary import IN_PART


class StoredCodeDiff(Base):
    __tablename__ = "code_diff"
    __table_args__ = (sa.UniqueConstraint("project_id", "commit", "system_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(cascading_key("project.id"))
    system_id: Mapped[int] = mapped_column(cascading_key("project_system.id"), index=True)
    commit: Mapped[str]
    uploaded_at: Mapped[datetime] = mapped_column(index=True)
    # Copied here so that lists and the bot need not unpack the diff. The summary is Markdown.
    is_clean: Mapped[bool]
    headline: Mapped[str]
    summary: Mapped[str]

    project: Mapped[Project] = relationship()
    system: Mapped[System] = relationship(lazy="joined", innerjoin=True)

    @property
    def is_partial(self) -> bool:
        """Whether it has no diffs but could compare only part of its inputs' data."""
        return IN_PART in self.headline

    @property
    def address(self) -> str:
        return self.project.page(f"/codediffs/{self.id}")


CODE_DIFF_FILES = FileStore(StoredCodeDiff.__tablename__)
