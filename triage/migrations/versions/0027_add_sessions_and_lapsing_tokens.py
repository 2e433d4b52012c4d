"""Add sessions, and the dates from which tokens and feeds lapse."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.create_table(
        "browser_session",
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("signed_in_at", sa.DateTime(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["member.id"], name="fk_browser_session_member_id"),
        sa.PrimaryKeyConstraint("key_hash", name="pk_browser_session"),
    )
    op.create_index("ix_browser_session_member_id", "browser_session", ["member_id"])
    op.add_column(
        "invitation",
        sa.Column("is_printed", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("api_token", sa.Column("lapses_at", sa.DateTime(), nullable=True))
    op.add_column("calendar_feed", sa.Column("lapses_at", sa.DateTime(), nullable=True))
    op.add_column("calendar_feed", sa.Column("created_at", sa.DateTime(), nullable=True))
    op.add_column("member", sa.Column("signed_in_at", sa.DateTime(), nullable=True))
    # Earlier sign-ins were not recorded, so the time without one counts from now.
    now = datetime.now(UTC).replace(tzinfo=None)
    for table, column in (("member", "signed_in_at"), ("calendar_feed", "created_at")):
        op.execute(sa.table(table, sa.column(column, sa.DateTime())).update().values({column: now}))
