"""Tables for our copy of bugs. Bugzilla's text is stored only here, so one call erases it."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.db import Base, db
from triage.tracker.values import Activity, Bug, Component


class MirroredComment(Base):
    __tablename__ = "mirror_comment"

    bug_id: Mapped[int] = mapped_column(
        sa.ForeignKey("mirror_bug.id", ondelete="CASCADE"), primary_key=True
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int]
    author: Mapped[str]
    written_at: Mapped[datetime]
    text: Mapped[str]
    is_ours: Mapped[bool] = mapped_column(server_default=sa.false())


class MirroredAttachment(Base):
    """An attachment's metadata. Its content stays in Bugzilla."""

    __tablename__ = "mirror_attachment"

    bug_id: Mapped[int] = mapped_column(
        sa.ForeignKey("mirror_bug.id", ondelete="CASCADE"), primary_key=True
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    file_name: Mapped[str]
    description: Mapped[str]
    content_type: Mapped[str]


class MirroredBug(Base):
    __tablename__ = "mirror_bug"
    __table_args__ = (sa.Index(None, "product", "component"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The last snapshot, with our later writes applied.
    fields: Mapped[dict[str, Any]]
    # Copies of three of those fields, for lists to filter and show.
    summary: Mapped[str]
    product: Mapped[str]
    component: Mapped[str]
    # The bug's last change time in the last snapshot that was read from Bugzilla.
    read_through: Mapped[datetime]
    # Its comments must be read again: we wrote to it, or read it in the second of a change.
    is_behind: Mapped[bool] = mapped_column(default=False)
    # Its comments and attachments have been searched for profiles since they were last read.
    is_searched: Mapped[bool] = mapped_column(default=False, server_default=sa.false())

    comments: Mapped[list[MirroredComment]] = relationship(
        order_by=MirroredComment.number, cascade="all, delete-orphan", passive_deletes=True
    )

    attachments: Mapped[list[MirroredAttachment]] = relationship(
        order_by=MirroredAttachment.id, cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def reading(self) -> Bug:
        return Bug.model_validate(self.fields)

    @property
    def location(self) -> Component:
        return Component(self.product, self.component)

    def _store_fields(self, bug: Bug) -> None:
        self.fields = bug.model_dump(mode="json")
        self.summary, (self.product, self.component) = bug.summary, bug.location

    def store_reading(self, bug: Bug, *, is_behind: bool) -> None:
        self._store_fields(bug)
        self.read_through, self.is_behind = bug.last_change_time, is_behind
        self.is_searched = False

    def store_own_write(self, bug: Bug) -> None:
        self._store_fields(bug)
        self.is_behind = True


class LingeringBug(Base):
    """An old bug that nobody has tagged, and that therefore has no case."""

    __tablename__ = "mirror_lingering_bug"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    fields: Mapped[dict[str, Any]]
    filed_at: Mapped[datetime]
    put_off_until: Mapped[datetime | None]

    @property
    def reading(self) -> Bug:
        return Bug.model_validate(self.fields)

    def hold(self, bug: Bug) -> None:
        self.fields, self.filed_at = bug.model_dump(mode="json"), bug.creation_time


class EarlierBug(Base):
    """A bug that the text model is trained on. No page shows it."""

    __tablename__ = "mirror_earlier_bug"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    summary: Mapped[str]
    product: Mapped[str]
    component: Mapped[str]
    filed_at: Mapped[datetime]


def mirrored_bugs(ids: Collection[int]) -> dict[int, MirroredBug]:
    query = sa.select(MirroredBug).where(MirroredBug.id.in_(ids))
    return {mirrored.id: mirrored for mirrored in db.session.scalars(query)}


def erase(bug_id: int) -> bool:
    """Delete every copy of the bug, and return whether a case had one."""
    for model in (LingeringBug, EarlierBug):
        db.session.execute(sa.delete(model).where(model.id == bug_id))
    if mirrored := db.session.get(MirroredBug, bug_id):
        db.session.delete(mirrored)
    return mirrored is not None


def store_activities(activities: Mapping[int, Activity], own: Collection[int]) -> None:
    """Store comments and attachments by bug id. `own` has the ids of the comments that we wrote.

    A comment can be edited or made private later. The row of a comment that is gone is deleted,
    which cascades to whatever other tables derived from it.
    """
    comments = [
        {
            "bug_id": bug_id,
            "id": comment.id,
            "number": comment.count,
            "author": comment.creator,
            "written_at": comment.creation_time,
            "text": comment.text,
            "is_ours": comment.id in own,
        }
        for bug_id, activity in activities.items()
        for comment in activity.comments
    ]
    attachments = [
        {
            "bug_id": bug_id,
            "id": attachment.id,
            "file_name": attachment.file_name,
            "description": attachment.summary,
            "content_type": attachment.content_type,
        }
        for bug_id, activity in activities.items()
        for attachment in activity.attachments
    ]
    db.session.flush()
    # Use plain rows: there are ten per bug, and ORM objects would dominate the cost of a sync.
    for model, rows in ((MirroredComment, comments), (MirroredAttachment, attachments)):
        _replace_rows(Base.metadata.tables[model.__tablename__], activities.keys(), rows)


def _replace_rows(table: sa.Table, bug_ids: Collection[int], rows: list[dict[str, object]]) -> None:
    stored = db.session.execute(table.select().where(table.c.bug_id.in_(bug_ids))).mappings()
    old = {(row["bug_id"], row["id"]): dict(row) for row in stored}
    new = {(row["bug_id"], row["id"]): row for row in rows}
    is_row = sa.and_(table.c.bug_id == sa.bindparam("of"), table.c.id == sa.bindparam("that"))
    gone = [{"of": bug_id, "that": row_id} for bug_id, row_id in old.keys() - new.keys()]
    edited = [
        row | {"of": key[0], "that": key[1]} for key, row in new.items() if old.get(key, row) != row
    ]
    added = [row for key, row in new.items() if key not in old]
    if gone:
        db.session.execute(table.delete().where(is_row), gone)
    if edited:
        db.session.execute(table.update().where(is_row), edited)
    if added:
        db.session.execute(table.insert(), added)
