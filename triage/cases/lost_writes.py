"""Notifies a member that an edit in Bugzilla superseded their write after it seemed to succeed.

They get one email, and every page shows a notice until they dismiss it.
"""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.accounts.models import Member
from triage.cases.intents import Intent
from triage.cases.kinds import Source
from triage.cases.models import Event
from triage.db import Base, db, transaction
from triage.outbox import store
from triage.outbox.models import Message, MessageState
from triage.tracker.mirror import MirroredBug

MAX_SHOWN = 5


class LostWrite(Base):
    """A member's latest lost write on a bug. It reveals bug data, so is deleted with the mirror."""

    __tablename__ = "lost_write"

    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), primary_key=True)
    bug_id: Mapped[int] = mapped_column(
        sa.ForeignKey("mirror_bug.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    message_id: Mapped[int] = mapped_column(sa.ForeignKey("outbox.id"))
    is_mailed: Mapped[bool]

    member: Mapped[Member] = relationship()
    message: Mapped[Message] = relationship(lazy="joined", innerjoin=True)

    @property
    def sentence(self) -> str:
        step = Intent.model_validate(self.message.intent).title.lower()
        return f"Your {step} of bug {self.bug_id} did not take effect. {self.message.reason}"


def lose(message: Message, reason: str, *, to: Member | None = None) -> None:
    """Mark the write as superseded and notify its author, unless they are `to`, the editor."""
    store.finish(message, MessageState.SET_ASIDE, reason)
    tell_author(message, unless=to)


def tell_author(message: Message, *, unless: Member | None = None, by_mail: bool = True) -> None:
    db.session.flush()
    event_query = sa.select(Event).where(
        Event.message_id == message.id,
        Event.source != Source.BUGZILLA,
        sa.exists().where(MirroredBug.id == Event.bug_id),
    )
    step = db.session.scalar(event_query.limit(1))
    if step and step.actor not in (None, unless):
        key = {"member_id": step.actor_id, "bug_id": step.bug_id}
        db.session.merge(LostWrite(**key, message_id=message.id, is_mailed=not by_mail))


def lost_writes_of(member: Member, *, limit: int | None = MAX_SHOWN) -> list[LostWrite]:
    query = sa.select(LostWrite).filter_by(member_id=member.id).order_by(LostWrite.message_id)
    return list(db.session.scalars(query.limit(limit)))


def dismiss(member: Member, message_id: int) -> None:
    with transaction():
        db.session.execute(
            sa.delete(LostWrite).filter_by(member_id=member.id, message_id=message_id)
        )
