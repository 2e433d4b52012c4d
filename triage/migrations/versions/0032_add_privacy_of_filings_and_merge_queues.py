"""Add what a filed bug may disclose, each repository's visibility, and the merge queue."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0027"


def upgrade() -> None:
    op.add_column(
        "project",
        sa.Column("allows_bug_details", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("forge_repository", sa.Column("seen_public_at", sa.DateTime()))
    for name in ("source", "page", "details_allowed_by"):
        op.add_column("filing", sa.Column(name, sa.Text(), server_default="", nullable=False))
    op.create_table(
        "merge_group",
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("status", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("repository", "commit", name=op.f("pk_merge_group")),
    )
    _describe_the_filings()


def _describe_the_filings() -> None:
    """A bug that has not left yet becomes neutral, unless it is of a public project's alert."""
    for table, noun, path in (
        ("alert", "alert ", "/alerts/"),
        ("pull_request", "pull request ", "/pulls/"),
    ):
        owner = sa.table(table, sa.column("id"), sa.column("filing_id"))
        filing = sa.table("filing", *map(sa.column, ("message_id", "source", "page")))
        its = owner.c.filing_id == filing.c.message_id
        number = sa.select(sa.cast(sa.func.max(owner.c.id), sa.Text)).where(its).scalar_subquery()
        op.execute(
            filing.update()
            .where(sa.exists().where(its))
            .values(source=noun + number, page=path + number)
        )
    op.execute(
        "UPDATE filing SET details_allowed_by = COALESCE((SELECT MAX('public project ' ||"
        " project.key) FROM alert JOIN project ON project.id = alert.project_id"
        " WHERE alert.filing_id = filing.message_id AND project.is_public), '')"
    )
    op.execute("UPDATE filing SET details_allowed_by = 'person' WHERE bug_id IS NOT NULL")
