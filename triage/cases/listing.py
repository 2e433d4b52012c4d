"""Sorting and pagination of long case lists, loading only the rows that a page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from triage.cases.analysis.models import Analysis
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.core.db import db
from triage.core.db.queries import CappedCount, count_up_to

Order = tuple[sa.SQLColumnExpression[Any], ...]


def select_detailed(*conditions: sa.ColumnElement[bool]) -> sa.Select[Case]:
    """Select cases, eagerly loading everything that a list row shows."""
    analysis = (Analysis.author, Analysis.message, Analysis.comment)
    return (
        sa.select(Case)
        .where(*conditions)
        .options(
            joinedload(Case.bug),
            joinedload(Case.profiler),
            joinedload(Case.analysis).options(*map(joinedload, analysis)),
        )
    )


def select_bug_ids(*conditions: sa.ColumnElement[bool], order: Order = ()) -> sa.Select[int]:
    return sa.select(Case.bug_id).where(*conditions).order_by(*order).correlate(None)


@dataclass(frozen=True)
class CaseList:
    """A pageable list that selects a page's bug ids first, then loads only those cases.

    `parts` are disjoint queries for bug ids, each sorted by `order`. If no single index gives the
    list's order, it is split into parts that each have one, and only their first rows are merged.
    """

    parts: Sequence[sa.Select[int]]
    order: Order

    def window(self, start: int, stop: int) -> Sequence[Case]:
        numbers = self.parts[0]
        if len(self.parts) > 1:
            heads = (part.limit(stop).subquery().select() for part in self.parts)
            numbers = select_bug_ids(Case.bug_id.in_(sa.union_all(*heads)), order=self.order)
        query = select_detailed(Case.bug_id.in_(numbers.slice(start, stop)))
        return db.session.scalars(query.order_by(*self.order)).all()

    def count(self, limit: int) -> CappedCount:
        return count_up_to(sa.union_all(*(part.order_by(None) for part in self.parts)), limit)


def rank_of(priority: sa.SQLColumnExpression[str | None]) -> sa.ColumnElement[int | None]:
    """Return the priority's rank: 1 for the most urgent, NULL for no priority."""
    scheme = current_scheme()
    return sa.case({key: scheme.rank(key) for key in scheme.priorities}, value=priority)
