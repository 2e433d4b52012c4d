"""Checks that the search for lingering bugs works."""

from collections.abc import Iterator

from triage.cases.lingering.search import matching_pages
from triage.cases.lingering.settings import LingeringSettings
from triage.core.checks import Finding, Level
from triage.core.settings import current_settings
from triage.lib.text import counted
from triage.trackers.bugzilla.bug_search import BugSearch, read_search
from triage.trackers.bugzilla.client import Tracker
from triage.trackers.bugzilla.errors import RejectedError

_SUBJECT = "Lingering bugs"
_FIX = "Try lingering.search in Bugzilla, and correct it."
# With fewer bugs, all of them might match by chance.
_SUSPICIOUS_COUNT = 20


def check_lingering(tracker: Tracker) -> Iterator[Finding]:
    if not (text := current_settings(LingeringSettings).search):
        return
    try:
        found = _first_page(tracker, read_search(text))
    except RejectedError as error:
        yield Finding(_SUBJECT, Level.FAILED, f"The search failed. {error}", _FIX)
        return
    if len(found) >= _SUSPICIOUS_COUNT and found == _first_page(tracker, BugSearch({}, [])):
        yield Finding(_SUBJECT, Level.WARNING, "The search finds every old open bug.", _FIX)
    else:
        count = counted(len(found), "bug")
        yield Finding(_SUBJECT, Level.OK, f"The search's first page has {count}, triaged or not.")


def _first_page(tracker: Tracker, search: BugSearch) -> list[int]:
    return [bug.id for bug in next(matching_pages(tracker, search), [])]
