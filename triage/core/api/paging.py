"""Every list has one shape, and one way to its next page."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from flask import request, url_for
from pydantic import BaseModel, ConfigDict, Field

from triage.core.web.paging import MAX_PAGE, Rows, rows_of

MAX_PER_PAGE = 500

Item = TypeVar("Item", bound=BaseModel)
Row = TypeVar("Row")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The address of the next page, if there is one.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        # OpenAPI allows no brackets in a schema's name.
        return f"{params[0].__name__.removesuffix('Record')}Page"


class Paging(BaseModel):
    # A misspelt filter would otherwise answer with everything.
    model_config = ConfigDict(extra="forbid", frozen=True)

    page: int = Field(1, ge=1, le=MAX_PAGE)
    per_page: int = Field(100, ge=1, le=MAX_PER_PAGE)

    @property
    def start(self) -> int:
        return (self.page - 1) * self.per_page

    @property
    def stop(self) -> int:
        """One more than fits tells whether another page follows."""
        return self.start + self.per_page + 1

    def window(self, source: sa.Select[Row] | Rows[Row]) -> Sequence[Row]:
        return rows_of(source).window(self.start, self.stop)

    def page_from(self, window: Sequence[Row], record: Callable[[Row], Item]) -> Page[Item]:
        items = [record(row) for row in window[: self.per_page]]
        return Page(items=items, next=self._next() if len(window) > self.per_page else None)

    def page_of(self, rows: Iterable[Row], record: Callable[[Row], Item]) -> Page[Item]:
        """For a list that is read whole."""
        return self.page_from(list(rows)[self.start : self.stop], record)

    def _next(self) -> str:
        arguments: dict[str, Any] = {**request.args.to_dict(), **(request.view_args or {})}
        arguments["page"] = self.page + 1
        return url_for(request.endpoint or "", **arguments, _external=True)
