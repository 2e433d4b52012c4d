"""Files a bug, and finds it again by its description."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from triage.config import current_settings
from triage.text import without_direction_controls
from triage.tracker.client import Tracker
from triage.tracker.errors import RejectedError, UnavailableError
from triage.tracker.values import MAX_ID, Activity, Comment, Component

_MAX_SUMMARY_LENGTH = 255
_MOST_FOUND = 20
# What sites call a platform or a system that says nothing, the best first.
_ANY_MACHINE = ("all", "any", "unspecified", "other", "---")


def fields_of_new_bug(tracker: Tracker, location: Component, summary: str) -> dict[str, Any]:
    """What this site needs besides a description."""
    if (product := tracker.product(location.product)) is None:
        raise RejectedError(f"Bugzilla shows us no product {location.product}.")
    versions = [version.name for version in product.versions if version.is_active]
    return {
        "product": location.product,
        "component": location.name,
        "summary": summary_as_sent(summary),
        "version": "unspecified" if "unspecified" in versions or not versions else versions[-1],
        "op_sys": _any_machine(tracker.field_values("op_sys")),
        "platform": _any_machine(tracker.field_values("rep_platform")),
        # Mozilla's site needs it, and a stock one refuses it.
        **({"type": "defect"} if tracker.connection.is_mozilla else {}),
    }


def summary_as_sent(summary: str) -> str:
    return without_direction_controls(summary)[:_MAX_SUMMARY_LENGTH]


def create_bug(tracker: Tracker, fields: dict[str, Any]) -> int:
    if not current_settings().bugzilla.may_write:
        raise RuntimeError("Writes are switched off.")
    return _number_in(tracker.connection.create(fields))


def descriptions_with(
    tracker: Tracker, word: str, since: datetime
) -> Iterator[tuple[int, Comment]]:
    """Of the bugs, open or not, that have `word` in some comment. The oldest first."""
    reply = tracker.connection.get(
        "/bug",
        f1="longdesc",
        o1="substring",
        v1=word,
        creation_time=f"{since:%Y-%m-%dT%H:%M:%SZ}",
        include_fields="id",
        order="bug_id",
        limit=_MOST_FOUND,
    )
    if not isinstance(bugs := reply.get("bugs"), list):
        raise UnavailableError("Bugzilla's reply has no list of bugs.")
    for bug_id, activity in tracker.activity(sorted(map(_number_in, bugs))).items():
        if not isinstance(activity, Activity):
            raise UnavailableError(f"Bug {bug_id} may be ours, but cannot be read.")
        yield from ((bug_id, comment) for comment in activity.comments[:1])


def _any_machine(values: list[str]) -> str:
    """Both fields are required, so a site with no such value gets its first, as in its form."""
    known = {value.casefold(): value for value in values}
    return next((known[name] for name in (*_ANY_MACHINE, *known) if name in known), "All")


def _number_in(bug: object) -> int:
    number = bug.get("id") if isinstance(bug, dict) else None
    if not (isinstance(number, int) and 0 < number <= MAX_ID):
        raise UnavailableError("Bugzilla's reply lacks the bug's number.")
    return number
