"""Keep the files of profiles, reports and code diffs in one table of chunks."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"

_OWNERS = ("profile", "report", "code_diff")


def upgrade() -> None:
    chunks = op.create_table(
        "file_chunk",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(f"{owner}_id", sa.Integer(), nullable=True) for owner in _OWNERS),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [f"{owner}_id"], [f"{owner}.id"], f"fk_file_chunk_{owner}_id", ondelete="CASCADE"
            )
            for owner in _OWNERS
        ),
        sa.PrimaryKeyConstraint("id", name="pk_file_chunk"),
    )
    for owner in _OWNERS:
        key, old_table = [f"{owner}_id", "part", "number"], f"{owner}_piece"
        op.create_index("_".join(["ix_file_chunk", *key]), "file_chunk", key, unique=True)
        # The database copies the rows itself, so none passes through this process's memory.
        old = sa.table(old_table, *map(sa.column, [*key, "data"]))
        part = old.c.part if owner == "report" else sa.literal("")
        rows = sa.select(old.c[f"{owner}_id"], part, old.c.number, old.c.data)
        op.execute(chunks.insert().from_select([*key, "data"], rows))
        op.drop_table(old_table)
