"""Finds when a person last worked on a bug, ignoring bots and our own writes."""

from collections.abc import Callable, Sequence
from datetime import datetime

from triage.people.pool.patterns import matches_wildcard
from triage.trackers.bugzilla.values import Activity

# Changing these fields shows interest in a bug, but is not work on it.
_WATCHER_FIELDS = {"cc", "comment_tag", "votes"}


def is_bot(login: str, patterns: Sequence[str]) -> bool:
    """Return whether the login matches. A pattern starting with `!` exempts people who match."""
    matching = [
        pattern for pattern in patterns if matches_wildcard(pattern.removeprefix("!"), login)
    ]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def last_progress(
    activity: Activity, bots: Sequence[str], is_ours: Callable[[str, datetime], bool]
) -> datetime | None:
    actions = [(comment.creator, comment.creation_time) for comment in activity.comments]
    # An edit without changes is an attachment edit, such as the review of a patch.
    actions += [
        (edit.who, edit.when)
        for edit in activity.history
        if not edit.changes or edit.changes.keys() - _WATCHER_FIELDS
    ]
    people = {who for who in {who for who, _ in actions} if not is_bot(who, bots)}
    times = (when for who, when in actions if who in people and not is_ours(who, when))
    return max(times, default=None)
