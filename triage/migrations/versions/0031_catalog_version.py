"""Give the catalog of components a version, so that a process can keep a copy of it."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    table = op.create_table(
        "mirror_catalog_version",
        sa.Column("token", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("token", name="pk_mirror_catalog_version"),
    )
    op.bulk_insert(table, [{"token": secrets.token_hex(8)}])
