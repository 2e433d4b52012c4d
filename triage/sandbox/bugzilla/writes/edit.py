"""One user's transaction: draft copies of bugs that are saved atomically."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.history import Differences, differences
from triage.sandbox.bugzilla.model import FakeBug, FakeChange, FakeComment, User
from triage.sandbox.bugzilla.store import Store

MAX_COMMENT_LENGTH = 65_535
#: Flags and comments are numbered when saved, so that a refused edit uses up no id.
UNSAVED = 0


class BugTransaction:
    def __init__(self, store: Store, user: User, now: datetime) -> None:
        self.store = store
        self.user = user
        self.now = now
        self._drafts: dict[int, FakeBug] = {}
        self._comments: defaultdict[int, list[FakeComment]] = defaultdict(list)

    def draft(self, bug_id: int) -> FakeBug:
        """Return this edit's own copy of a bug, which may be changed."""
        if bug_id not in self._drafts:
            self._drafts[bug_id] = self.store.bugs[bug_id].copy()
        return self._drafts[bug_id]

    def adopt(self, new_bug: FakeBug) -> None:
        self._drafts[new_bug.id] = new_bug

    def peek(self, bug_id: int) -> FakeBug | None:
        """Return a bug with this edit's changes so far, for reading only."""
        return self._drafts.get(bug_id) or self.store.bugs.get(bug_id)

    def comment(
        self, bug: FakeBug, text: str, *, is_private: bool = False, attachment_id: int | None = None
    ) -> None:
        text = text.rstrip().replace("\r\n", "\n").replace("\r", "\n")
        if len(text) > MAX_COMMENT_LENGTH:
            message = f"Comments cannot be longer than {MAX_COMMENT_LENGTH} characters."
            raise BugzillaError(Code.COMMENT_TOO_LONG, message)
        if is_private and not self.user.is_insider:
            message = "You are not allowed to mark comments or attachments as private."
            raise BugzillaError(Code.NOT_AN_INSIDER, message)
        comment = FakeComment(UNSAVED, self.user.login, self.now, text, is_private, attachment_id)
        self._comments[bug.id].append(comment)

    def remark(self, bug: FakeBug, text: str) -> None:
        """Append Bugzilla's automatic text to this edit's comment, or add it as a new one."""
        if comments := self._comments[bug.id]:
            comments[-1] = replace(comments[-1], text=f"{comments[-1].text}\n\n{text}")
        else:
            self.comment(bug, text)

    def commit(self) -> dict[int, Differences]:
        return {bug_id: self._save(draft) for bug_id, draft in self._drafts.items()}

    def _save(self, draft: FakeBug) -> Differences:
        # A draft is compared with what is stored now, not with what it was copied from. That
        # is how the real server comes to undo, and to report, a write that overlapped this one.
        stored = self.store.bugs.get(draft.id, draft)
        changed = differences(stored, draft, self.store.vocabulary)
        comments = self._comments[draft.id]
        if not changed and not comments:
            return changed
        next_id = self.store.next_id
        draft.flags = tuple(replace(flag, id=flag.id or next_id("flag")) for flag in draft.flags)
        draft.comments = stored.comments + tuple(
            replace(comment, id=next_id("comment")) for comment in comments
        )
        draft.history = stored.history + tuple(
            FakeChange(self.user.login, self.now, name, removed, added)
            for name, (removed, added) in changed.items()
            if name != "dupe_of"  # Only a comment records it.
        )
        draft.last_change_time = self.now
        self.store.save(draft, self.now)
        return changed
