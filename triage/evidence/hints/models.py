"""Tables for hints, their rules, the text model, and whether each hint was taken."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db import Base, db, stored_enum
from triage.evidence.hints.rules import ComponentRule, RuleKind


class Ground(StrEnum):
    PROFILE = "profile"
    TEXT = "text"


def _bug_foreign_key() -> sa.ForeignKey:
    """Return a foreign key that deletes derived data together with the mirrored bug."""
    return sa.ForeignKey("mirror_bug.id", ondelete="CASCADE")


class HintedBug(Base):
    """Marks a bug whose hints have not been invalidated since the job started on them."""

    __tablename__ = "hinted_bug"

    bug_id: Mapped[int] = mapped_column(_bug_foreign_key(), primary_key=True, autoincrement=False)
    is_done: Mapped[bool] = mapped_column(default=False)


class Hint(Base):
    __tablename__ = "hint"

    id: Mapped[int] = mapped_column(primary_key=True)
    bug_id: Mapped[int] = mapped_column(_bug_foreign_key(), index=True)
    # None for a hint from the text.
    profile_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("profile.id", ondelete="CASCADE"), index=True
    )
    product: Mapped[str]
    component: Mapped[str]
    # From 0 to 1: the share of the profile's work, or the chance that the text's guess is right.
    strength: Mapped[float]
    evidence: Mapped[str]


class BugSimilarity(Base):
    __tablename__ = "likeness"

    bug_id: Mapped[int] = mapped_column(_bug_foreign_key(), primary_key=True)
    other_id: Mapped[int] = mapped_column(_bug_foreign_key(), primary_key=True, index=True)
    score: Mapped[float]


class HintOutcome(Base):
    """Whether an analysis followed the hints of one source that its page showed."""

    __tablename__ = "hint_outcome"

    analysis_id: Mapped[int] = mapped_column(sa.ForeignKey("analysis.id"), primary_key=True)
    ground: Mapped[Ground] = mapped_column(stored_enum(Ground), primary_key=True)
    was_taken: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(index=True)


class StoredRule(Base):
    __tablename__ = "hint_rule"

    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    kind: Mapped[RuleKind] = mapped_column(stored_enum(RuleKind))
    directory: Mapped[str]
    pattern: Mapped[str]
    product: Mapped[str]
    component: Mapped[str]

    @property
    def rule(self) -> ComponentRule:
        return ComponentRule(self.kind, self.directory, self.pattern, self.product, self.component)


class TrainingStatus(Base):
    """The single row that holds the text model and the status of its training."""

    __tablename__ = "hint_learning"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=1)
    # The settings and the result of the last search for earlier bugs.
    search: Mapped[str] = mapped_column(default="")
    searched_at: Mapped[datetime | None]
    error: Mapped[str] = mapped_column(default="")
    # When we last checked whether the training examples had changed, and their hash.
    checked_at: Mapped[datetime | None]
    digest: Mapped[str] = mapped_column(default="")
    trained_at: Mapped[datetime | None]
    examples: Mapped[int] = mapped_column(default=0)
    model: Mapped[bytes | None] = mapped_column(sa.LargeBinary, deferred=True)


def training_status() -> TrainingStatus:
    return db.session.get(TrainingStatus, 1) or TrainingStatus(
        id=1, search="", error="", digest="", examples=0
    )


def invalidate_hints(bug_id: int | None = None) -> None:
    """Invalidate the hints of one bug, or of all. They stay visible until they are recomputed."""
    which = sa.true() if bug_id is None else HintedBug.bug_id == bug_id
    db.session.execute(sa.delete(HintedBug).where(which))
