"""Splits a search into smaller ones when its URL or its reply is too large."""

from collections.abc import Callable, Mapping
from typing import Any

from triage.trackers.bugzilla.errors import ReplyTooLargeError, RequestTooLargeError
from triage.trackers.bugzilla.values import Bug, UnreadableBug

Query = Mapping[str, Any]
Page = list[Bug | UnreadableBug]


def search_with_splitting(search: Callable[[Query], Page], query: Query) -> Page:
    """Return the first results by id, without gaps. The list is empty if there are none."""
    try:
        return search(query)
    except ReplyTooLargeError as error:
        if query["limit"] > 1:
            return search_with_splitting(search, {**query, "limit": query["limit"] // 2})
        return [
            UnreadableBug(bug.id, str(error)) for bug in search({**query, "include_fields": "id"})
        ]
    except RequestTooLargeError:
        if len(ids := query.get("id", "").split(",")) > 1:
            first, second = ({**query, "id": ",".join(half)} for half in _halves(ids))
            return search_with_splitting(search, first) or search_with_splitting(search, second)
        # A repeated parameter means "any of these", so it can be split too.
        lists = [name for name, value in query.items() if isinstance(value, list) and value[1:]]
        if not lists:
            raise
        name = max(lists, key=lambda name: len(str(query[name])))
        return _merge_pages(
            [search_with_splitting(search, {**query, name: h}) for h in _halves(query[name])]
        )


def _halves(values: list[str]) -> tuple[list[str], list[str]]:
    return values[: len(values) // 2], values[len(values) // 2 :]


def _merge_pages(pages: list[Page]) -> Page:
    """Merge pages up to the lowest last id, since any of them may have been truncated."""
    end = min((page[-1].id for page in pages if page), default=0)
    bugs = {bug.id: bug for page in pages for bug in page if bug.id <= end}
    return [bugs[bug_id] for bug_id in sorted(bugs)]
