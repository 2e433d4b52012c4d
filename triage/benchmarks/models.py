"""Database models for projects, systems, commits, reports, metrics, series and points."""

import secrets
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.benchmarks.settings import ReportsSettings
from triage.core import clock
from triage.core.db import Base, stored_enum
from triage.core.settings import AppSettings, current_settings
from triage.people.accounts.models import Member
from triage.toolkit.reports.model import Better

COMMIT_PLACE = "{commit}"
# Bugs link to these rows by ID, so an ID must never be reused.
NEVER_RENUMBERED = {"sqlite_autoincrement": True}


def erased_with(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


class Project(Base):
    __tablename__ = "project"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    # The case-folded name, for lookups.
    key: Mapped[str] = mapped_column(unique=True)
    main_branch: Mapped[str]
    # The repository's URL, or a commit URL with `{commit}` in it. May be empty.
    repository: Mapped[str] = mapped_column(default="")
    # Where its regressions are filed, as `Product::Component`; if empty, `reports.component`.
    component: Mapped[str] = mapped_column(default="")
    is_public: Mapped[bool] = mapped_column(default=False)
    # An admin lets the bugs of its alerts and pull requests have the details, public or not.
    allows_bug_details: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # For each branch that is or was the main one: the other branches in its history, each with
    # the last position that counts. None until the main branch is first changed.
    branch_histories: Mapped[dict[str, Any] | None]

    systems: Mapped[list["System"]] = relationship(
        back_populates="project", order_by="System.key", cascade="all, delete", passive_deletes=True
    )

    def commit_link(self, commit: "Commit") -> str:
        name = quote(commit.name, safe="")
        if COMMIT_PLACE in self.repository:
            return self.repository.replace(COMMIT_PLACE, name)
        return self.repository and f"{self.repository}/commit/{name}"

    def range_link(self, base: "Commit", head: "Commit") -> str:
        """Return the URL that compares two commits, in the form of GitHub, GitLab and Gitea."""
        if not self.repository or COMMIT_PLACE in self.repository:
            return ""
        names = (quote(commit.name, safe="") for commit in (base, head))
        return f"{self.repository}/compare/{'...'.join(names)}"

    def page(self, path: str = "") -> str:
        return current_settings(AppSettings).link(f"/projects/{quote(self.name, safe='')}{path}")


class System(Base):
    """A machine, or a kind of machine, whose results compare with each other."""

    __tablename__ = "project_system"
    __table_args__ = (sa.UniqueConstraint("project_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(erased_with("project.id"))
    name: Mapped[str]
    key: Mapped[str]
    token_hash: Mapped[str | None] = mapped_column(unique=True)
    # It accepts no reports, and is never reported as silent. Its history stays.
    is_retired: Mapped[bool] = mapped_column(default=False)
    reported_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship(back_populates="systems")

    @property
    def is_silent(self) -> bool:
        max_silence = timedelta(days=current_settings(ReportsSettings).silent_days)
        if self.is_retired or self.reported_at is None:
            return False
        return clock.now() - self.reported_at > max_silence


class Commit(Base):
    __tablename__ = "project_commit"
    __table_args__ = (
        sa.UniqueConstraint("project_id", "name"),
        sa.Index(None, "project_id", "parent"),
        sa.Index(None, "project_id", "position"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(erased_with("project.id"))
    name: Mapped[str]
    parent: Mapped[str | None]
    committed_at: Mapped[datetime]
    # No upload has given its time yet.
    is_time_guessed: Mapped[bool]
    # Its place in the order of commits: about its time in microseconds, but after its parent's.
    position: Mapped[int] = mapped_column(sa.BigInteger)

    @property
    def short_name(self) -> str:
        is_hash = len(self.name) >= 40 and self.name.isalnum()
        return self.name[:10] if is_hash else self.name


class StoredReport(Base):
    __tablename__ = "report"
    __table_args__ = (
        sa.UniqueConstraint("commit_id", "system_id", "digest"),
        sa.Index(None, "system_id", "uploaded_at"),
        sa.Index(None, "project_id", "id"),
        NEVER_RENUMBERED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(erased_with("project.id"))
    system_id: Mapped[int] = mapped_column(erased_with("project_system.id"))
    commit_id: Mapped[int] = mapped_column(erased_with("project_commit.id"))
    branch: Mapped[str]
    # A hash of its branch and content, to detect a repeated upload.
    digest: Mapped[str]
    result_count: Mapped[int]
    failure_count: Mapped[int] = mapped_column(server_default="0")
    # Its values are points of the series.
    is_in_history: Mapped[bool] = mapped_column(default=False)
    # Once it has left the history: the indexes of the results that had no point, such as those
    # of an erased metric. They stay out if it comes back.
    left_out: Mapped[list[int] | None] = mapped_column(sa.JSON(none_as_null=True))
    measured_at: Mapped[datetime]
    uploaded_at: Mapped[datetime] = mapped_column(index=True)
    # None if it came with its system's token.
    uploader_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"))

    project: Mapped[Project] = relationship()
    system: Mapped[System] = relationship(lazy="joined", innerjoin=True)
    commit: Mapped[Commit] = relationship(lazy="joined", innerjoin=True)
    uploader: Mapped[Member | None] = relationship()


class Part(StrEnum):
    """A part of a report, compressed separately so that a page unpacks only what it shows."""

    RESULTS = "results"
    LOGS = "logs"
    PROFILES = "profiles"


class ReportPiece(Base):
    __tablename__ = "report_piece"

    report_id: Mapped[int] = mapped_column(erased_with("report.id"), primary_key=True)
    part: Mapped[Part] = mapped_column(stored_enum(Part), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes] = mapped_column(sa.LargeBinary)


class Metric(Base):
    """One measured quantity of one benchmark. It has the same unit on every system."""

    __tablename__ = "metric"
    __table_args__ = (
        sa.UniqueConstraint("project_id", "key"),
        sa.Index(None, "project_id", "name_key"),
        NEVER_RENUMBERED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(erased_with("project.id"))
    # Random, since a name may change and several benchmarks may share one.
    key: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(16))
    # A hash of both names without added labels. They could be too long for PostgreSQL's index.
    name_key: Mapped[str] = mapped_column(server_default="")
    benchmark: Mapped[str]
    name: Mapped[str]
    unit: Mapped[str]
    better: Mapped[Better | None] = mapped_column(stored_enum(Better))
    labels: Mapped[dict[str, Any]]
    # An earlier version stored it by name alone, and the one-time repair has yet to check it.
    awaits_repair: Mapped[bool] = mapped_column(server_default=sa.false(), index=True)

    @property
    def title(self) -> str:
        return title_of(self.benchmark, self.name)


def title_of(benchmark: str, metric: str) -> str:
    """Return the name to display. "value" is the metric of tools that name none."""
    return benchmark if metric == "value" else f"{benchmark} ({metric})"


class Series(Base):
    __tablename__ = "series"
    __table_args__ = (sa.UniqueConstraint("metric_id", "system_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    metric_id: Mapped[int] = mapped_column(erased_with("metric.id"))
    system_id: Mapped[int] = mapped_column(erased_with("project_system.id"), index=True)
    # The earliest position at which it has changed since it was last examined.
    unexamined_from: Mapped[int | None] = mapped_column(sa.BigInteger, index=True)
    # Incremented with each such change, so that an examination can detect a concurrent update.
    revision: Mapped[int] = mapped_column(default=0)
    # How its benchmark has failed at every point, such as "it exited with status 1".
    failure: Mapped[str | None]

    metric: Mapped[Metric] = relationship(lazy="joined", innerjoin=True)
    system: Mapped[System] = relationship(lazy="joined", innerjoin=True)


class Point(Base):
    """One value of a series. By far the largest table, so its primary key is its only index."""

    __tablename__ = "series_point"
    __table_args__ = ({"sqlite_with_rowid": False},)

    series_id: Mapped[int] = mapped_column(erased_with("series.id"), primary_key=True)
    # A copy of the commit's position.
    position: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    # No foreign key, which would need an index of its own.
    report_id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[float] = mapped_column(sa.Double)
    # The middle half of its samples, or else its value give or take its spread.
    low: Mapped[float | None] = mapped_column(sa.Double)
    high: Mapped[float | None] = mapped_column(sa.Double)
