"""Writes facts to the table of sums, adding or subtracting them."""

from collections import defaultdict
from datetime import date

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from triage.core.db import db
from triage.insights.facts import TEAM, Facts
from triage.insights.models import Grain, Scope, Sum

_KEY = ("scope_id", "grain", "owner", "measure", "day", "key")
_Key = tuple[int, str, int, str, date, str]


class SumChanges:
    """A batch of changes to the sums. Changes that cancel out are never written."""

    def __init__(self) -> None:
        scopes = db.session.execute(sa.select(Scope.id, Scope.product, Scope.component))
        self._ids = {(product, component): number for number, product, component in scopes}
        self._products = {number: product for (product, _), number in self._ids.items()}
        self._changes: defaultdict[_Key, int] = defaultdict(int)

    def scope_of(self, product: str, component: str) -> int:
        if (product, component) not in self._ids:
            db.session.add(scope := Scope(product=product, component=component))
            db.session.flush()
            self._ids[product, component], self._products[scope.id] = scope.id, product
        return self._ids[product, component]

    def add(self, scope_id: int, facts: Facts, *, sign: int = 1) -> None:
        everything = self.scope_of("", "")
        scopes = {everything, self.scope_of(self._products[scope_id], ""), scope_id}
        for (day, measure, key, owner), amount in facts.items():
            month = day.replace(day=1)
            # A profiler's private figures have too little data to split by component.
            for scope in scopes if owner == TEAM else (everything,):
                self._changes[scope, Grain.DAY, owner, measure, day, key] += sign * amount
                self._changes[scope, Grain.MONTH, owner, measure, month, key] += sign * amount

    def changes(self) -> list[tuple[_Key, int]]:
        """Return the non-zero changes in primary key order."""
        return sorted(change for change in self._changes.items() if change[1])

    def store(self) -> None:
        rows = [dict(zip(_KEY, key, strict=True), amount=amount) for key, amount in self.changes()]
        if not rows:
            return
        connection = db.session.connection()
        insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(Sum)
        upsert = insert.on_conflict_do_update(
            index_elements=_KEY, set_={"amount": Sum.amount + insert.excluded.amount}
        )
        # With RETURNING, SQLAlchemy sends many rows in one statement.
        stored = connection.execute(upsert.returning(*sa.inspect(Sum).columns), rows)
        if emptied := [row._asdict() for row in stored if row.amount == 0]:
            matches_key = (getattr(Sum, name) == sa.bindparam(name) for name in _KEY)
            connection.execute(sa.delete(Sum).where(*matches_key), emptied)
