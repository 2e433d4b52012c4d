"""Pagination for pages and the API. `Paging` loads the rows, and `paginate` adds a total."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, Generic, Protocol, TypeVar

import sqlalchemy as sa
from flask import request, url_for
from pydantic import BaseModel, ConfigDict, Field

from triage.core.db import db
from triage.core.db.queries import COUNT_LIMIT, CappedCount, count_up_to

MAX_PAGE = 1_000_000
MAX_PER_PAGE = 500

Item = TypeVar("Item", bound=BaseModel)
Row = TypeVar("Row")
Row_co = TypeVar("Row_co", covariant=True)


class Rows(Protocol[Row_co]):
    """A list that loads its own pages, where a query's OFFSET would be too slow."""

    def window(self, start: int, stop: int) -> Sequence[Row_co]: ...

    def count(self, limit: int) -> CappedCount: ...


RowSource = sa.Select[Row] | Rows[Row] | Sequence[Row]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The URL of the next page, if there is one.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        # OpenAPI allows no brackets in a schema's name.
        return f"{params[0].__name__.removesuffix('Record')}Page"


class Paging(BaseModel):
    # A misspelt filter would otherwise return everything.
    model_config = ConfigDict(extra="forbid", frozen=True)

    page: int = Field(1, ge=1, le=MAX_PAGE)
    per_page: int = Field(100, ge=1, le=MAX_PER_PAGE)

    @property
    def start(self) -> int:
        return (self.page - 1) * self.per_page

    @property
    def stop(self) -> int:
        return self.start + self.per_page + 1

    def window(self, source: RowSource[Row]) -> Sequence[Row]:
        """Load the page's rows and one more, which shows whether another page follows."""
        if isinstance(source, sa.Select):
            return db.session.scalars(source.slice(self.start, self.stop)).all()
        if isinstance(source, Sequence):
            return source[self.start : self.stop]
        return source.window(self.start, self.stop)

    def page_from(self, window: Sequence[Row], record: Callable[[Row], Item]) -> Page[Item]:
        """Build the API's response from the result of `window`."""
        items = [record(row) for row in window[: self.per_page]]
        return Page(items=items, next=self._next_url() if window[self.per_page :] else None)

    def page_of(self, rows: Iterable[Row], record: Callable[[Row], Item]) -> Page[Item]:
        """Build the API's response from a list that is loaded in full."""
        return self.page_from(self.window(list(rows)), record)

    def _next_url(self) -> str:
        arguments: dict[str, Any] = {**request.args.to_dict(), **(request.view_args or {})}
        arguments["page"] = self.page + 1
        return url_for(request.endpoint or "", **arguments, _external=True)


@dataclass(frozen=True)
class ListPage(Generic[Row]):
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
    source: RowSource[Row], *, per_page: int, total: CappedCount | None = None
) -> ListPage[Row]:
    """Return the page that `?page=` names, or the last one, since lists shrink as people work.

    Unless `total` is given, the rows are counted up to the next thousand after the page.
    """
    page = max(min(request.args.get("page", 1, type=int), MAX_PAGE), 1)
    if isinstance(source, Sequence):
        total = CappedCount(len(source))
    elif total is None or (total.is_exceeded and total.number < page * per_page):
        limit = (page * per_page // COUNT_LIMIT + 1) * COUNT_LIMIT
        total = count_up_to(source, limit) if isinstance(source, sa.Select) else source.count(limit)
    paging = Paging(page=min(page, ceil(total.number / per_page) or 1), per_page=per_page)
    rows = paging.window(source)
    return ListPage(
        list(rows[:per_page]), paging.page, paging.start + 1, total, len(rows) > per_page
    )
