"""Let a report be stored and erased in several transactions, and stay hidden meanwhile."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

_SQLITE_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_OWNERS = {
    "report_id": "report",
    "project_id": "project",
    "system_id": "project_system",
    "commit_id": "project_commit",
}


def upgrade() -> None:
    _allow_reports_without_owners()
    op.add_column(
        "project", sa.Column("history_version", sa.Text(), server_default="", nullable=False)
    )
    for table in ("metric", "series"):
        op.add_column(
            table, sa.Column("pending_id", sa.Integer(), server_default="0", nullable=False)
        )
    op.create_table(
        "pending_report",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=name == "commit_id") for name in _OWNERS),
        sa.Column("name_keys", sa.Text(), nullable=False),
        sa.Column("has_new_project", sa.Boolean(), nullable=False),
        sa.Column("has_new_system", sa.Boolean(), nullable=False),
        sa.Column("marks_series", sa.Boolean(), nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [name], [f"{table}.id"], f"fk_pending_report_{name}", ondelete="CASCADE"
            )
            for name, table in _OWNERS.items()
        ),
        sa.PrimaryKeyConstraint("id", name="pk_pending_report"),
        sa.UniqueConstraint("report_id", name="uq_pending_report_report_id"),
        sqlite_autoincrement=True,
    )


def _allow_reports_without_owners() -> None:
    # SQLite rebuilds the table, which would forget the IDs of reports that were erased.
    connection, counter = op.get_bind(), _SQLITE_COUNTERS.c.name == "report"
    is_sqlite = connection.dialect.name == "sqlite"
    last_id = is_sqlite and connection.scalar(sa.select(_SQLITE_COUNTERS.c.seq).where(counter))
    with op.batch_alter_table("report", table_kwargs={"sqlite_autoincrement": True}) as batch:
        for column in ("project_id", "system_id", "commit_id"):
            batch.alter_column(column, existing_type=sa.Integer(), nullable=True)
    if last_id:
        op.execute(_SQLITE_COUNTERS.delete().where(counter))
        op.execute(_SQLITE_COUNTERS.insert().values(name="report", seq=last_id))
