"""Runs a search, then sorts and pages the results."""

from datetime import datetime
from itertools import islice
from operator import attrgetter

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value
from triage.sandbox.bugzilla.model import FakeBug, User
from triage.sandbox.bugzilla.search.filters import Filters
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import Params, as_number, one_or_many

# These are the list page's column names. REST names such as `id` sort nothing.
_SORT_KEYS = {
    "bug_id": "id",
    "changeddate": "last_change_time",
    "opendate": "creation_time",
    "short_desc": "summary",
    "product": "product",
    "component": "component",
    "assigned_to": "assigned_to",
}


def search(store: Store, reader: User, params: Params, now: datetime) -> list[FakeBug]:
    """Return one page of matches. As in Bugzilla, nothing shows whether it was truncated."""
    start, stop = _window(params, store.max_search_results)
    filters = Filters(store, reader, params, now)
    bugs = store.replica(now)
    ids = bugs.keys() if filters.ids is None else bugs.keys() & filters.ids
    candidates = [bugs[bug_id] for bug_id in sorted(ids)]
    _sort(candidates, params)
    matches = iter(candidates)
    for test in (*filters.tests, reader.can_see):
        matches = filter(test, matches)
    return list(islice(matches, start, stop))


def _window(params: Params, max_results: int) -> tuple[int, int]:
    if "offset" in params and "limit" not in params:
        raise missing_value("limit")
    limit = _count(params, "limit")
    if not limit:
        return 0, max_results
    offset = _count(params, "offset")
    return offset, offset + min(limit, max_results)


def _count(params: Params, name: str) -> int:
    number = as_number(params.get(name) or 0)
    if number is None:
        raise BugzillaError(Code.NOT_A_NUMBER, f"The {name} must be a number, and not negative.")
    return number


def _sort(bugs: list[FakeBug], params: Params) -> None:
    terms = ",".join(one_or_many(params.get("order"))).split(",")
    for term in reversed(terms):
        name, _, direction = term.strip().partition(" ")
        if name in _SORT_KEYS:
            bugs.sort(key=attrgetter(_SORT_KEYS[name]), reverse=direction.upper() == "DESC")
