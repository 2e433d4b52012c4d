"""A case is one bug's present state. The other tables are its past, and only grow."""

from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.accounts.models import Member
from triage.cases.impact import Impact, assess
from triage.cases.kinds import (
    PREVIEW_NOTE,
    Basis,
    Ending,
    EventKind,
    Outcome,
    QuestionEnding,
    Source,
    State,
    Verdict,
)
from triage.cases.ownership import Hold
from triage.cases.scheme import Stage
from triage.db import Base, stored_enum
from triage.outbox.models import Message
from triage.tracker.mirror import MirroredBug, MirroredComment
from triage.tracker.values import Component


class Case(Base):
    __tablename__ = "bug_case"
    __table_args__ = (
        sa.Index(None, "profiler_id", "state"),
        sa.Index(None, "is_returned", "state", "state_since", "bug_id"),
        sa.Index(None, "state", "tagged_at", "bug_id"),
        sa.Index(None, "state", "state_since", "bug_id"),
    )

    bug_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    state: Mapped[State] = mapped_column(stored_enum(State), index=True)
    state_since: Mapped[datetime]
    # Why it waits, or why it was closed.
    state_reason: Mapped[str] = mapped_column(default="")
    # Grows with every step, so that a form can tell that it was filled in for an earlier one.
    revision: Mapped[int] = mapped_column(default=0)
    round: Mapped[int] = mapped_column(default=0)
    tagged_at: Mapped[datetime]
    # Found by the first sync: opening backlog, not an arrival.
    is_inherited: Mapped[bool] = mapped_column(default=False)
    is_urgent: Mapped[bool] = mapped_column(default=False)
    is_marked_urgent: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    is_filed_by_us: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # Waiting, but passed over by the rotation.
    is_parked: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # Waiting, and the question that its last profiler asked is still open.
    keeps_question: Mapped[bool] = mapped_column(default=False, server_default=sa.false())

    profiler_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"))
    # Only while it is assigned, and not as a preview.
    due_on: Mapped[date | None]
    # The analysis that awaits or got a decision. No foreign key, which would close a cycle.
    analysis_id: Mapped[int | None]
    priority: Mapped[str | None]
    # Set in Bugzilla by someone who may not decide.
    unconfirmed_priority: Mapped[str | None]
    # Bugzilla's, such as FIXED; empty while the bug is open or hidden.
    resolution: Mapped[str] = mapped_column(default="", server_default="")
    # When a person, not a bot, last changed the bug.
    progressed_at: Mapped[datetime | None]
    # While it is approved: when its priority was last given or kept.
    vouched_at: Mapped[datetime | None]
    # Approved, but on the agenda for want of an owner; and when that last came about.
    is_returned: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    returned_at: Mapped[datetime | None]

    # What we set in Bugzilla and are to release, unless a person has changed it since.
    held_assignee: Mapped[str | None]
    held_needinfo: Mapped[str | None]
    held_needinfo_at: Mapped[datetime | None]
    # What the latest approval added, for an undo to take back.
    held_keywords: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # A stage that has reached Bugzilla as a comment alone, and the value that stands for it there.
    unshown_stage: Mapped[Stage | None] = mapped_column(stored_enum(Stage))
    unshown_as: Mapped[str] = mapped_column(default="", server_default="")

    # None while the bug is restricted or gone.
    bug: Mapped[MirroredBug | None] = relationship(
        primaryjoin="foreign(Case.bug_id) == MirroredBug.id", viewonly=True
    )
    profiler: Mapped[Member | None] = relationship()
    analysis: Mapped["Analysis | None"] = relationship(
        primaryjoin="foreign(Case.analysis_id) == Analysis.id"
    )

    @property
    def hold(self) -> Hold:
        keywords = tuple(self.held_keywords)
        return Hold(self.held_assignee, self.held_needinfo, self.held_needinfo_at, keywords)

    @property
    def is_preview(self) -> bool:
        """Whether it was assigned while writes were off. Only then does it lack a due date."""
        return self.state is State.ASSIGNED and self.due_on is None

    @property
    def state_label(self) -> str:
        return "preview" if self.is_preview else self.state.label

    @property
    def awaits_decision(self) -> bool:
        return self.state is State.ANALYZED or self.is_returned

    @property
    def suggested_priority(self) -> str | None:
        return (self.analysis and self.analysis.priority) or self.unconfirmed_priority

    @property
    def location(self) -> Component | None:
        """The bug's component, or the one that an analysis still on its way moves it to."""
        if self.bug is None:
            return None
        if self.analysis and self.analysis.message and self.analysis.message.is_open:
            return self.analysis.location
        return self.bug.location


sa.Index("ix_bug_case_work_order", Case.state, Case.is_urgent.desc(), Case.tagged_at, Case.bug_id)


class _OfCase:
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    bug_id: Mapped[int] = mapped_column(sa.ForeignKey("bug_case.bug_id"), index=True, sort_order=-1)
    round: Mapped[int] = mapped_column(sort_order=-1)


class Assignment(_OfCase, Base):
    __tablename__ = "assignment"
    __table_args__ = (sa.Index(None, "ended_at"),)

    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    basis: Mapped[Basis] = mapped_column(stored_enum(Basis))
    reason: Mapped[str]
    # Made while writes were off: Bugzilla was not told, and no clock runs.
    is_preview: Mapped[bool]
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    ending: Mapped[Ending | None] = mapped_column(stored_enum(Ending))

    member: Mapped[Member] = relationship()


class Question(_OfCase, Base):
    __tablename__ = "question"

    asked_login: Mapped[str]
    text: Mapped[str]
    message_id: Mapped[int] = mapped_column(sa.ForeignKey("outbox.id"))
    asked_at: Mapped[datetime]
    # What the profiler's clock stood at; None in a preview, where none runs.
    working_days_left: Mapped[int | None]
    ended_at: Mapped[datetime | None]
    ending: Mapped[QuestionEnding | None] = mapped_column(stored_enum(QuestionEnding))

    message: Mapped[Message] = relationship()


class Analysis(_OfCase, Base):
    __tablename__ = "analysis"
    __table_args__ = (sa.Index(None, "product", "component"),)

    author_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"))
    author_login: Mapped[str]
    source: Mapped[Source] = mapped_column(stored_enum(Source))
    product: Mapped[str]
    component: Mapped[str]
    # Why the component is still one that does not say where the fault lies.
    component_reason: Mapped[str] = mapped_column(default="")
    priority: Mapped[str | None]
    # In place of a priority.
    outcome: Mapped[Outcome | None] = mapped_column(stored_enum(Outcome))
    duplicate_of: Mapped[int | None]
    next_steps: Mapped[str] = mapped_column(default="")
    # The answers to the impact questions, if any, and the version of the weights that they had.
    impact_answers: Mapped[dict[str, Any] | None]
    impact_version: Mapped[str | None]
    # What they implied by the settings of the time.
    impact_priority: Mapped[str | None]
    # For sorting alone; `impact` has the exact one.
    impact_score: Mapped[float | None]
    # An analysis made in Bugzilla has its text in this comment, and so in the mirror alone.
    comment_id: Mapped[int | None]
    message_id: Mapped[int | None] = mapped_column(sa.ForeignKey("outbox.id"), index=True)
    created_at: Mapped[datetime]

    author: Mapped[Member | None] = relationship()
    message: Mapped[Message | None] = relationship()
    comment: Mapped[MirroredComment | None] = relationship(
        primaryjoin="and_(foreign(Analysis.bug_id) == MirroredComment.bug_id,"
        " foreign(Analysis.comment_id) == MirroredComment.id)",
        viewonly=True,
    )

    @property
    def location(self) -> Component:
        return Component(self.product, self.component)

    @property
    def author_name(self) -> str:
        return self.author.name if self.author else self.author_login or "Someone"

    @property
    def text(self) -> str:
        return self.comment.text if self.comment else self.next_steps

    @property
    def impact(self) -> Impact | None:
        if self.impact_answers is None or self.impact_version is None:
            return None
        return assess(self.impact_answers, self.impact_version)

    @property
    def overrules_impact(self) -> bool:
        return self.impact_priority not in (None, self.priority)

    @property
    def is_complete(self) -> bool:
        return self.priority is not None or self.outcome is not None

    @property
    def conclusion(self) -> str:
        """The outcome in words; empty if there is none."""
        if self.duplicate_of:
            return f"duplicate of bug {self.duplicate_of}"
        return self.outcome.label if self.outcome else ""


class Decision(_OfCase, Base):
    __tablename__ = "decision"

    analysis_id: Mapped[int | None] = mapped_column(sa.ForeignKey("analysis.id"))
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"))
    verdict: Mapped[Verdict] = mapped_column(stored_enum(Verdict))
    priority: Mapped[str | None]
    reason: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(index=True)
    message_id: Mapped[int | None] = mapped_column(sa.ForeignKey("outbox.id"), index=True)
    # For an undo: the case's revision at which one is possible, and what Bugzilla showed before.
    undoable_at: Mapped[int | None]
    earlier_priority: Mapped[str | None]
    was_unconfirmed: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    undone_at: Mapped[datetime | None]
    # The bug was approved already, and had come back for want of an owner.
    was_returned: Mapped[bool] = mapped_column(default=False, server_default=sa.false())

    member: Mapped[Member] = relationship()
    analysis: Mapped[Analysis | None] = relationship()
    message: Mapped[Message | None] = relationship()
    bug: Mapped[MirroredBug | None] = relationship(
        primaryjoin="foreign(Decision.bug_id) == MirroredBug.id", viewonly=True
    )


class Event(_OfCase, Base):
    """The audit trail. Its notes are our own words and never quote the bug."""

    __tablename__ = "event"

    kind: Mapped[EventKind] = mapped_column(stored_enum(EventKind))
    # The case's state after it.
    state: Mapped[State] = mapped_column(stored_enum(State))
    note: Mapped[str]
    occurred_at: Mapped[datetime]
    learnt_at: Mapped[datetime]
    source: Mapped[Source] = mapped_column(stored_enum(Source))
    actor_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"))
    actor_login: Mapped[str]
    analysis_id: Mapped[int | None] = mapped_column(sa.ForeignKey("analysis.id"))
    decision_id: Mapped[int | None] = mapped_column(sa.ForeignKey("decision.id"))
    message_id: Mapped[int | None] = mapped_column(sa.ForeignKey("outbox.id"), index=True)
    # For undoing a step that has no decision: the case's revision at which that is possible, and
    # an `undo_points.Before`.
    undoable_at: Mapped[int | None]
    case_before: Mapped[dict[str, Any] | None]
    undone_at: Mapped[datetime | None]

    actor: Mapped[Member | None] = relationship()
    analysis: Mapped[Analysis | None] = relationship()
    decision: Mapped[Decision | None] = relationship()
    message: Mapped[Message | None] = relationship()

    @property
    def is_preview(self) -> bool:
        return self.kind is EventKind.ASSIGNED and self.note.startswith(PREVIEW_NOTE)

    @property
    def actor_name(self) -> str:
        if self.source is Source.SERVICE:
            return "Perf Triage"
        return self.actor.name if self.actor else self.actor_login or "Someone"
