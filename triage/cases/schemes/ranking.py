"""Sorts by priority in SQL, where the keys' alphabetical order would be wrong."""

import sqlalchemy as sa

from triage.cases.schemes.current_scheme import current_scheme


def rank_of(priority: sa.SQLColumnExpression[str | None]) -> sa.ColumnElement[int | None]:
    """Return the priority's rank: 1 for the most urgent, NULL for no priority."""
    scheme = current_scheme()
    return sa.case({key: scheme.rank(key) for key in scheme.priorities}, value=priority)
