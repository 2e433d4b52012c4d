"""Runs migrations on the connection that `triage init` passes, or compares for `alembic`."""

from importlib import import_module
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from alembic import context

import triage
from triage.core.db.base import Base, UtcDateTime


def _import_models() -> None:
    """Fill `Base.metadata`, with which `alembic` compares, and a restored backup is checked."""
    package = Path(triage.__file__).parent
    for file in sorted(package.rglob("models.py")):
        import_module(".".join(("triage", *file.parent.relative_to(package).parts, "models")))


def _render_item(kind: str, item: object, _context: object) -> str | Literal[False]:
    """A migration names plain types, so that it outlives our own."""
    if kind == "type" and isinstance(item, UtcDateTime):
        return "sa.DateTime()"
    if kind == "type" and isinstance(item, sa.Enum):
        return f"sa.String({item.length})"
    if isinstance(item, sa.DefaultClause) and isinstance(item.arg, sa.False_ | sa.True_):
        # Alembic would spell it as SQLite does, 0 or 1, which PostgreSQL refuses.
        return f"sa.{item.arg}()"
    return False


def _run(connection: sa.Connection) -> None:
    context.configure(
        connection, target_metadata=Base.metadata, render_as_batch=True, render_item=_render_item
    )
    with context.begin_transaction():
        context.run_migrations()


_import_models()
if given := context.config.attributes.get("connection"):
    _run(given)
else:
    with sa.create_engine(context.get_x_argument(as_dictionary=True)["url"]).begin() as own:
        _run(own)
