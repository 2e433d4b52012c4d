"""Finds the compiled form of a statement that is built once, by that statement's identity.

SQLAlchemy's own cache hashes the whole structure at each execution, which for a page's large
statement takes longer than running it.
"""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from triage.core.db.base import db

_MAX_STATEMENTS = 500

# Statements that differ only in their values, such as two searches, are compiled once too.
_by_structure = sa.util.LRUCache[Hashable, Any](_MAX_STATEMENTS)


def reusing_compiled(statement: sa.Executable, names: Iterable[str]) -> dict[str, Any]:
    """Return its execution options. It must not run further statements, as `selectinload` does."""
    return _options(statement, db.engine.dialect, *names)


@lru_cache(_MAX_STATEMENTS)
def _options(*_key: Hashable) -> dict[str, Any]:
    return {"compiled_cache": _CacheOfOne()}


class _CacheOfOne:
    _compiled: Any = None

    def get(self, structure: Hashable) -> Any:
        if self._compiled is None:
            self._compiled = _by_structure.get(structure)
        return self._compiled

    def __setitem__(self, structure: Hashable, compiled: Any) -> None:
        self._compiled = _by_structure[structure] = compiled
