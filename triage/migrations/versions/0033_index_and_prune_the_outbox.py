"""Index the outbox for delivery and pruning, and tie the forge's hold to its token."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.add_column(
        "outbox", sa.Column("is_pruned", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.drop_index("ix_outbox_channel_state", "outbox")
    op.drop_index("ix_outbox_channel_order_key", "outbox")
    for columns in (
        ["channel", "state", "next_try_at"],
        ["order_key", "channel", "state"],
        ["is_pruned", "finished_at"],
    ):
        op.create_index("_".join(["ix_outbox", *columns]), "outbox", columns)
    op.create_index("ix_question_message_id", "question", ["message_id"])
    op.add_column("forge_hold", sa.Column("fingerprint", sa.Text(), nullable=True))
