"""One page of a list, by the `page` in the address."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, Protocol, TypeVar

import sqlalchemy as sa
from flask import request

from triage.core.db import db
from triage.core.db.queries import COUNT_LIMIT, CappedCount, count_up_to

MAX_PAGE = 1_000_000

Row = TypeVar("Row")
Row_co = TypeVar("Row_co", covariant=True)


class Rows(Protocol[Row_co]):
    """A list that knows a quicker way to its pages than a query's offset."""

    def window(self, start: int, stop: int) -> Sequence[Row_co]: ...

    def count(self, limit: int) -> CappedCount: ...


@dataclass(frozen=True)
class _Selected(Generic[Row]):
    query: sa.Select[Row]

    def window(self, start: int, stop: int) -> Sequence[Row]:
        return db.session.scalars(self.query.slice(start, stop)).all()

    def count(self, limit: int) -> CappedCount:
        return count_up_to(self.query, limit)


@dataclass(frozen=True)
class Listed(Generic[Row]):
    """A list that is in memory already."""

    rows: Sequence[Row]

    def window(self, start: int, stop: int) -> Sequence[Row]:
        return self.rows[start:stop]

    def count(self, limit: int) -> CappedCount:
        return CappedCount(len(self.rows))


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: list[Row]
    page: int
    # The position of its first item in the whole list, from 1.
    first: int
    total: CappedCount

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1

    @property
    def has_next(self) -> bool:
        return self.total.is_exceeded or self.last < self.total.number


def rows_of(source: sa.Select[Row] | Rows[Row]) -> Rows[Row]:
    return _Selected(source) if isinstance(source, sa.Select) else source


def paginate(
    source: sa.Select[Row] | Rows[Row], *, per_page: int, total: CappedCount | None = None
) -> Page[Row]:
    """A page past the end gives the last one, since lists shrink while people work.

    Unless the `total` is known, the rows are counted up to the next thousand after the page.
    """
    rows = rows_of(source)
    page = max(min(request.args.get("page", 1, type=int), MAX_PAGE), 1)
    if total is None or (total.is_exceeded and total.number < page * per_page):
        total = rows.count((page * per_page // COUNT_LIMIT + 1) * COUNT_LIMIT)
    page = min(page, ceil(total.number / per_page) or 1)
    start = (page - 1) * per_page
    return Page(list(rows.window(start, start + per_page)), page, start + 1, total)
