"""Adds what an HTML page needs to `Paging`: a total, and a page number that is always valid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic

import sqlalchemy as sa
from flask import request

from triage.core.api.paging import MAX_PAGE, Paging, Row, Rows
from triage.core.db.queries import COUNT_LIMIT, CappedCount, count_up_to


@dataclass(frozen=True)
class Listed(Generic[Row]):
    """`Rows` for a list that is already in memory."""

    rows: Sequence[Row]

    def window(self, start: int, stop: int) -> Sequence[Row]:
        return self.rows[start:stop]

    def count(self, limit: int) -> CappedCount:
        return CappedCount(len(self.rows))


@dataclass(frozen=True)
class Page(Generic[Row]):
    """One page of a list, for a template."""

    items: list[Row]
    page: int
    # The position of its first item in the whole list, from 1.
    first: int
    total: CappedCount
    has_next: bool

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1


def paginate(
    source: sa.Select[Row] | Rows[Row], *, per_page: int, total: CappedCount | None = None
) -> Page[Row]:
    """Return the page that `?page=` names, or the last one, since lists shrink as people work.

    Unless `total` is given, the rows are counted up to the next thousand after the page.
    """
    page = max(min(request.args.get("page", 1, type=int), MAX_PAGE), 1)
    if total is None or (total.is_exceeded and total.number < page * per_page):
        limit = (page * per_page // COUNT_LIMIT + 1) * COUNT_LIMIT
        total = count_up_to(source, limit) if isinstance(source, sa.Select) else source.count(limit)
    paging = Paging(page=min(page, ceil(total.number / per_page) or 1), per_page=per_page)
    rows = paging.window(source)
    return Page(list(rows[:per_page]), paging.page, paging.start + 1, total, len(rows) > per_page)
