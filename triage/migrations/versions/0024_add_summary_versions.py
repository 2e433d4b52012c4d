"""Add the version of each profile's summary, so that old ones are made again."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column(
        "profile", sa.Column("summary_version", sa.Integer(), server_default="0", nullable=False)
    )
    # The differences between a pull request's profiles rest on such summaries too.
    op.execute(
        "UPDATE pull_verdict SET awaits_deltas = TRUE WHERE packed_deltas IS NOT NULL"
        " AND base_report_id IS NOT NULL AND head_report_id IS NOT NULL"
    )
