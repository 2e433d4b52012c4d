"""Add receipts, unsent forms, and who represented what when a plan was saved."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_table(
        "receipt",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("has_acted", sa.Boolean(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key", name="pk_receipt"),
    )
    op.create_index("ix_receipt_started_at", "receipt", ["started_at"])
    op.create_table(
        "unsent_form",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("kept_at", sa.DateTime(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["member.id"], name="fk_unsent_form_member_id"),
        sa.PrimaryKeyConstraint("id", name="pk_unsent_form"),
    )
    op.create_index("ix_unsent_form_member_id", "unsent_form", ["member_id"])
    op.create_index("ix_unsent_form_kept_at", "unsent_form", ["kept_at"])
    op.add_column(
        "iteration_plan", sa.Column("holders", sa.JSON(), server_default="{}", nullable=False)
    )
    _note_present_holders()


def _note_present_holders() -> None:
    """When a stored plan was saved is not known, so it counts as saved now."""
    term = sa.table(
        "term", sa.column("member_id"), sa.column("components", sa.JSON), sa.column("ended_at")
    )
    holders: dict[str, list[int]] = {}
    query = sa.select(term.c.member_id, term.c.components).where(term.c.ended_at.is_(None))
    for member_id, patterns in op.get_bind().execute(query):
        for pattern in patterns:
            holders.setdefault(pattern.casefold(), []).append(member_id)
    op.execute(
        sa.table("iteration_plan", sa.column("holders", sa.JSON)).update().values(holders=holders)
    )
