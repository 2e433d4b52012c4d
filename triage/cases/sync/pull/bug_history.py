"""Works out who did what to a bug, from its history and comments.

Snapshots say what happened. The history only says who did it, because it merges rapid writes into
values that never existed.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from triage.cases.schemes.scheme import NO_STATUS, Scheme, Stage, TrackerStatus
from triage.cases.sync.delivery.keywords import KEYWORDS, parse_keywords
from triage.people.pool.patterns import matches_wildcard
from triage.trackers.bugzilla.values import Activity, Bug, Comment

_CLOCK_SKEW = timedelta(minutes=1)

# Changing these fields shows interest in a bug, but is not work on it.
_WATCHER_FIELDS = {"cc", "comment_tag", "votes"}


@dataclass(frozen=True)
class UserEdit:
    who: str
    when: datetime
    before: TrackerStatus = NO_STATUS
    after: TrackerStatus = NO_STATUS
    is_filing: bool = False

    def reaches(self, stage: Stage) -> bool:
        return self.after.stage is stage and self.before.stage is not stage


@dataclass(frozen=True)
class TrackerAnalysis:
    """An analysis made in Bugzilla: who made it, the comment that holds it, and its suggestion."""

    deed: UserEdit
    comment_id: int | None
    priority: str | None


class BugHistory:
    """What people did from `since` up to the snapshot `bug`, without our own writes."""

    def __init__(
        self,
        bug: Bug,
        activity: Activity,
        scheme: Scheme,
        *,
        since: datetime | None,
        own: Mapping[str, Comment],
        repairs: Collection[datetime] = (),
    ) -> None:
        self._bug, self._scheme, self._since = bug, scheme, since
        self._own = own
        history = [edit for edit in activity.history if edit.when <= bug.last_change_time]
        markings = [(e, e.changes[scheme.field]) for e in history if scheme.field in e.changes]
        as_filed = scheme.read(markings[0][1].removed) if markings else scheme.tracker_status(bug)
        deeds = [UserEdit(bug.creator, bug.creation_time, after=as_filed, is_filing=True)] + [
            UserEdit(edit.who, edit.when, scheme.read(change.removed), scheme.read(change.added))
            for edit, change in markings
        ]
        own_moments = {(comment.creator, comment.creation_time) for comment in own.values()}
        own_logins = {comment.creator for comment in own.values()}

        def is_ours(who: str, when: datetime) -> bool:
            # A repair is our only write without a comment, so it is matched by our own clock.
            is_repair = who in own_logins and any(abs(when - at) <= _CLOCK_SKEW for at in repairs)
            return is_repair or (who, when) in own_moments

        def is_new_edit(who: str, when: datetime) -> bool:
            return not is_ours(who, when) and (since is None or when >= since)

        self.is_ours = is_ours
        self._edits = [edit for edit in history if is_new_edit(edit.who, edit.when)]
        self._deeds = [deed for deed in deeds if is_new_edit(deed.who, deed.when)]
        asked_at = max(
            (deed.when for deed in deeds if deed.reaches(Stage.NEEDS_ANALYSIS)),
            default=bug.creation_time,
        )
        self._comments = [
            comment
            for comment in activity.comments
            if comment.creation_time >= asked_at and comment not in own.values()
        ]

    def passing(self, stage: Stage) -> UserEdit | None:
        """Return the last edit that reached `stage` after the previous snapshot."""
        deed = self._last_edit_reaching(stage)
        return deed if deed and (self._since is None or deed.when > self._since) else None

    def behind(self, stage: Stage) -> UserEdit:
        """Return the edit that best explains why the bug is at `stage`; its author may be ""."""
        unknown = UserEdit("", self._bug.last_change_time)
        last_step = next((d for d in reversed(self._deeds) if d.before != d.after), None)
        deed = self._last_edit_reaching(stage) or last_step or next(reversed(self._deeds), None)
        others = map(self.change_of, self._scheme.related_fields(self._bug))
        return max(filter(None, [deed, *others]), key=lambda each: each.when, default=unknown)

    def ratings(self, priority: str) -> tuple[UserEdit, ...]:
        """Return the edits that set or kept `priority` after the analysis, latest first."""
        return tuple(
            deed
            for deed in reversed(self._deeds)
            if priority in deed.after.priorities
            and deed.after.stage is not Stage.NEEDS_ANALYSIS
            and (priority not in deed.before.priorities or deed.reaches(Stage.RATED))
        )

    def change_of(self, field: str) -> UserEdit | None:
        edits = (edit for edit in reversed(self._edits) if field in edit.changes)
        return next((UserEdit(edit.who, edit.when) for edit in edits), None)

    def cause_of_change(self, field: str) -> UserEdit:
        return self.change_of(field) or UserEdit("", self._bug.last_change_time)

    def added_keywords(self) -> set[str]:
        changes = (edit.changes[KEYWORDS] for edit in self._edits if KEYWORDS in edit.changes)
        return {keyword for change in changes for keyword in parse_keywords(change.added)}

    def reply(self, login: str, key: str) -> UserEdit | None:
        """Return the first comment by `login` after our comment with `key`."""
        own = self._own.get(key)
        replies = (c for c in self._comments if own and c.creator == login and c.count > own.count)
        return next((UserEdit(comment.creator, comment.creation_time) for comment in replies), None)

    def suggestion_by(self, login: str) -> UserEdit | None:
        """Return the last comment by `login` that suggests a priority, unless ours is later."""
        last = max((comment.count for comment in self._own.values()), default=0)
        by_author = (c for c in reversed(self._comments) if c.creator == login and c.count > last)
        suggesting = (c for c in by_author if self._scheme.suggestion_in(c.text))
        return next(
            (UserEdit(comment.creator, comment.creation_time) for comment in suggesting), None
        )

    def finding(self, deed: UserEdit, advisers: Collection[str]) -> TrackerAnalysis:
        """Return the analysis behind `deed`: its author's longest comment, and the last priority
        suggested by the author or else by one of `advisers`."""
        suggestions = {c: p for c in self._comments if (p := self._scheme.suggestion_in(c.text))}
        if deed.is_filing and suggestions:
            # The bug was filed with the tag, so only the comments show who analyzed it.
            last = list(suggestions)[-1]
            deed = UserEdit(last.creator, last.creation_time)
        by_author = [c for c in self._comments if c.creator == deed.who]
        advice = [c for c in self._comments if c.creator in advisers]
        priority = next(
            (suggestions[c] for c in reversed(advice + by_author) if c in suggestions), None
        )
        written = [c for c in by_author if c.count or c in suggestions]  # Skip a plain description.
        text = max(written, key=lambda comment: len(comment.text), default=None)
        return TrackerAnalysis(deed, text.id if text else None, priority)

    def _last_edit_reaching(self, stage: Stage) -> UserEdit | None:
        return next((deed for deed in reversed(self._deeds) if deed.reaches(stage)), None)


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
