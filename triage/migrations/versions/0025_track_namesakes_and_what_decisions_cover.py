"""Track namesakes, failures, former main branches, and what a decision on an alert covers."""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    _add("project", "branch_histories", sa.JSON(none_as_null=True))
    _add("report", "failure_count", sa.Integer(), "0")
    _add("report", "left_out", sa.JSON(none_as_null=True))
    _add("metric", "name_key", sa.Text(), "")
    _add("metric", "awaits_repair", sa.Boolean(), sa.false())
    _add("series", "failure", sa.Text())
    _add("series_change", "seen_height", sa.Double())
    _add("series_change", "outgrown_id", sa.Integer())
    _add("series_change", "outgrown_height", sa.Double())
    _add("alert", "revision", sa.Integer(), "0")
    _add("alert", "has_erased_changes", sa.Boolean(), sa.false())
    _add("alert", "has_moved_changes", sa.Boolean(), sa.false())
    _add("alert", "follows_id", sa.Integer())
    _add("alert", "look_up_at", sa.DateTime())
    _add("alert", "link_problem", sa.Text(), "")
    _key_the_metrics()
    _note_what_was_seen()
    op.execute(
        "UPDATE alert SET has_erased_changes = true"
        " WHERE NOT EXISTS (SELECT 1 FROM series_change WHERE alert_id = alert.id)"
    )
    op.execute("UPDATE alert SET look_up_at = found_at WHERE state = 'linked'")
    _index("metric", "project_id", "name_key")
    _index("metric", "awaits_repair")
    _index("series_change", "outgrown_id")
    _index("alert", "follows_id")
    _index("alert", "look_up_at")


def _key_the_metrics() -> None:
    metric = sa.Table("metric", sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)
    rows = [
        {
            "number": row.id,
            "name_key": _digest(f"{row.benchmark.partition(' [')[0]}\n{row.name}"),
            # Only labels tell namesakes apart.
            "awaits_repair": bool(row.labels),
        }
        for row in op.get_bind().execute(metric.select())
    ]
    if rows:
        op.get_bind().execute(metric.update().where(metric.c.id == sa.bindparam("number")), rows)


def _note_what_was_seen() -> None:
    """A change that joined its alert after the decision was not. Its series is looked at again."""
    op.execute(
        'UPDATE series_change SET seen_height = abs("after" - "before")'
        " WHERE effect != 'improvement' AND NOT is_withdrawn AND found_at <= coalesce(("
        "  SELECT max(decided_at) FROM alert_decision JOIN alert ON alert.id = alert_id"
        "  WHERE alert.id = series_change.alert_id AND alert.state != 'new'), found_at)"
    )
    op.execute(
        "UPDATE series SET unexamined_from ="
        " (SELECT max(position) FROM series_point WHERE series_id = series.id)"
        " WHERE unexamined_from IS NULL AND id IN (SELECT series_id FROM series_change"
        "  WHERE seen_height IS NULL AND effect != 'improvement' AND NOT is_withdrawn)"
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _add(table: str, name: str, kind: sa.types.TypeEngine[Any], default: Any = None) -> None:
    op.add_column(table, sa.Column(name, kind, server_default=default, nullable=default is None))


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))
