"""Add fixed minutes, the undoing of more steps, lost writes, and questions that change hands."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0032"

# For the meetings that have ended: the bugs on the agenda, and those with a question that had
# timed out while they were with a profiler.
_KEEP_SUMMARIES = """
INSERT INTO minutes_summary (meeting_id, bug_id, summary)
SELECT listed.meeting_id, bug.id, bug.summary
FROM (
    SELECT meeting_id, bug_id FROM agenda_item
    UNION
    SELECT meeting.id, question.bug_id
    FROM question
    JOIN assignment ON assignment.bug_id = question.bug_id
    JOIN meeting ON meeting.ended_at >= question.ended_at
        AND (assignment.ended_at IS NULL OR assignment.ended_at > meeting.started_at)
    WHERE question.ending = 'timed_out' AND assignment.started_at <= question.asked_at
) AS listed
JOIN meeting ON meeting.id = listed.meeting_id AND meeting.ended_at IS NOT NULL
JOIN mirror_bug AS bug ON bug.id = listed.bug_id
"""


def upgrade() -> None:
    json = sa.JSON(none_as_null=True)
    op.add_column(
        "bug_case",
        sa.Column("keeps_question", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("event", sa.Column("undoable_at", sa.Integer(), nullable=True))
    op.add_column("event", sa.Column("case_before", json, nullable=True))
    op.add_column("event", sa.Column("undone_at", sa.DateTime(), nullable=True))
    op.add_column("agenda_item", sa.Column("deferral_id", sa.Integer(), nullable=True))
    op.add_column("meeting", sa.Column("minutes", json, nullable=True))
    op.add_column(
        "notice_cursor", sa.Column("held_event_ids", json, server_default="[]", nullable=False)
    )
    op.create_table(
        "minutes_summary",
        sa.Column("meeting_id", sa.Integer(), nullable=False),
        sa.Column("bug_id", sa.Integer(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        _key("minutes_summary", "meeting_id", "meeting.id"),
        _key("minutes_summary", "bug_id", "mirror_bug.id", "CASCADE"),
        sa.PrimaryKeyConstraint("meeting_id", "bug_id", name="pk_minutes_summary"),
    )
    op.create_index("ix_minutes_summary_bug_id", "minutes_summary", ["bug_id"])
    op.execute(_KEEP_SUMMARIES)
    op.create_table(
        "lost_write",
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("bug_id", sa.Integer(), nullable=False),
        sa.Column("message_id", sa.Integer(), nullable=False),
        sa.Column("is_mailed", sa.Boolean(), nullable=False),
        _key("lost_write", "member_id", "member.id"),
        _key("lost_write", "bug_id", "mirror_bug.id", "CASCADE"),
        _key("lost_write", "message_id", "outbox.id"),
        sa.PrimaryKeyConstraint("member_id", "bug_id", name="pk_lost_write"),
    )
    op.create_index("ix_lost_write_bug_id", "lost_write", ["bug_id"])


def _key(table: str, column: str, target: str, on_delete: str | None = None) -> sa.Constraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [target], name=name, ondelete=on_delete)
