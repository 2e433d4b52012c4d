"""Replaces the rows of the played histories with their copies, in one statement a table."""

from collections.abc import Sequence

import sqlalchemy as sa

from benchmarks.pages.bulk import insert_rows, is_sqlite
from benchmarks.pages.plan import FIRST_BUG, Copy
from triage.core.db import Base, db
from triage.core.db.base import UtcDateTime

# In the order of their foreign keys, each with the column that holds the bug's number.
_TABLES = {
    "outbox": "order_key",
    "mirror_bug": "id",
    "mirror_comment": "bug_id",
    "bug_case": "bug_id",
    **dict.fromkeys(("assignment", "question", "analysis", "decision", "time_spent"), "bug_id"),
    "event": "bug_id",
}
# More than the histories have rows in any table.
_IDS_A_COPY = 1000
_IDS = ("id", "analysis_id", "decision_id", "message_id", "comment_id")
_PEOPLE = ("profiler_id", "member_id", "author_id", "actor_id")

_PLAN = sa.Table(
    "planned_copy",
    sa.MetaData(),
    *(sa.Column(name, sa.Integer) for name in ("bug_id", "original", "stretch", "profiler_id")),
    *(sa.Column(name, sa.BigInteger) for name in ("began_at", "original_began_at")),
    *(sa.Column(name, sa.Text) for name in ("product", "component")),
    prefixes=["TEMPORARY"],
)


def multiply(copies: Sequence[Copy], profiler_id: int) -> None:
    """Insert the copies. `profiler_id` is the member who profiled the originals."""
    connection, originals = db.session.connection(), {}
    _PLAN.create(connection)
    insert_rows(_PLAN, map(_planned, copies))
    for name in reversed(_TABLES):
        table = Base.metadata.tables[name]
        kept = sa.select(table).into(f"original_{name}", temporary=True)
        connection.execute(kept)
        connection.execute(table.delete())
        originals[name] = kept.table
    for name, bug_column in _TABLES.items():
        table, original = Base.metadata.tables[name], originals[name]
        values = {c.name: _copied(c, bug_column, profiler_id) for c in original.c}
        order = [_PLAN.c.bug_id]
        if name == "event":  # Their numbers follow the time, so a bug's lie far apart.
            del values["id"]
            order = [values["learnt_at"], original.c.id]
        rows = sa.select(*values.values()).select_from(_PLAN).order_by(*order)
        rows = rows.join(original, sa.cast(original.c[bug_column], sa.Integer) == _PLAN.c.original)
        connection.execute(table.insert().from_select(list(values), rows))
        if not is_sqlite() and table.autoincrement_column is not None:
            sequence = sa.func.pg_get_serial_sequence(name, "id")
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def _planned(copy: Copy) -> tuple[object, ...]:
    times = (int(each.began_at.timestamp()) for each in (copy, copy.original))
    numbers = copy.bug_id, copy.original.bug_id, copy.stretch, copy.profiler_id
    return *numbers, *times, *copy.location


def _copied(column: sa.Column, bug_column: str, profiler_id: int) -> sa.ColumnElement:
    plan, number = _PLAN.c, sa.cast(_PLAN.c.bug_id, sa.Text)
    if column.name == bug_column:
        return sa.cast(plan.bug_id, column.type)
    if column.name in _IDS:
        return (plan.bug_id - FIRST_BUG) * _IDS_A_COPY + column
    if column.name in _PEOPLE:
        return sa.case((column == profiler_id, plan.profiler_id), else_=column)
    if column.name in ("product", "component"):
        return plan[column.name]
    if column.name in ("unique_key", "summary"):
        return column + " " + number
    if isinstance(column.type, UtcDateTime):
        return _time_of(column)
    return column


def _time_of(column: sa.Column) -> sa.ColumnElement:
    """Return the SQL equivalent of `Copy.time_of`."""
    plan, original = _PLAN.c, sa.cast(sa.extract("epoch", column), sa.BigInteger)
    seconds = plan.began_at + (original - plan.original_began_at) * plan.stretch
    if is_sqlite():
        return sa.func.datetime(seconds, "unixepoch", type_=sa.Text) + ".000000"
    return sa.func.timezone("UTC", sa.func.to_timestamp(seconds))
