"""The `Forge` protocol, with its value types and errors. Repositories are named `owner/name`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from triage.lib.errors import WorkError

MAX_COMMENT_LENGTH = 65_536
MAX_DESCRIPTION_LENGTH = 140


class ForgeError(WorkError):
    """A failed forge request. The message contains no secret, so a page can show it."""


class ForgeUnavailableError(ForgeError):
    """No usable answer came. If the request was a write, it may or may not have been applied."""


class ForgeThrottledError(ForgeError):
    """Nothing was applied, and no request may go out before `until`."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message)
        self.until = until


class CredentialsError(ForgeError):
    """The token or the app's key is not accepted."""


class ForgeRejectedError(ForgeError):
    """The forge understood the request, refused it and applied nothing."""


class NotFoundError(ForgeRejectedError):
    """It does not exist, or is hidden from our account."""


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class StatusState(StrEnum):
    SUCCESS = "success"
    PENDING = "pending"
    ERROR = "error"
    FAILURE = "failure"


@dataclass(frozen=True)
class ForgePull:
    number: int
    title: str
    address: str
    author: str
    # Logins, and teams as `organisation/team`.
    reviewers: tuple[str, ...]
    labels: tuple[str, ...]
    state: PullState
    is_draft: bool
    base_branch: str
    head: str
    updated_at: datetime
    # Only once it is merged.
    merge_commit: str | None = None
    merged_at: datetime | None = None
    # Also true if the head's repository is unknown, as after the fork is deleted.
    is_from_fork: bool = True


@dataclass(frozen=True)
class QueueEntry:
    """A commit that a merge queue would merge: a pull request, on top of `parent`."""

    commit: str
    # The base branch's tip, or the commit of the entry ahead.
    parent: str
    number: int


@dataclass(frozen=True)
class ForgeComment:
    # Later comments have higher ids.
    id: int
    author: str
    body: str
    created_at: datetime


@dataclass(frozen=True)
class CommitStatus:
    context: str
    state: StatusState
    description: str
    address: str


class Forge(Protocol):
    """A forge client. Its methods fetch every page of a list, and raise only `ForgeError`."""

    def close(self) -> None: ...

    def own_login(self) -> str:
        """Return the login that appears as the author of our comments."""

    def default_branch(self, repository: str) -> str: ...

    def requires_status(self, repository: str, branch: str, context: str) -> bool:
        """Return whether merging needs the status. Raise `ForgeRejectedError` if we may not ask."""

    def is_public(self, repository: str) -> bool:
        """Return whether anyone may read the repository without an account."""

    def has_workflow(self, repository: str, workflow: str, branch: str) -> bool:
        """Return whether the branch exists and has a workflow file of that name."""

    def is_workflow_enabled(self, repository: str, workflow: str) -> bool: ...

    def merge_queue(self, repository: str) -> list[QueueEntry]:
        """Return the entries of all branches that wait for statuses, in no particular order."""

    def changed_pulls(self, repository: str, since: datetime | None) -> dict[int, datetime]:
        """Return update times by number: of all changed from `since` on, or of all open ones."""

    def pull(self, repository: str, number: int) -> ForgePull: ...

    def changed_paths(self, repository: str, number: int) -> list[str] | None:
        """Return the paths, with both names of a moved file, or None if there are too many."""

    def lineage(self, repository: str, pull: ForgePull) -> list[str]:
        """Return the merge base, followed by up to a few hundred of its first parents."""

    def comments(self, repository: str, number: int, since: datetime | None) -> list[ForgeComment]:
        """Return the conversation's comments written or edited from `since` on, sorted by id."""

    def may_write(self, repository: str, login: str) -> bool: ...

    def post_comment(self, repository: str, number: int, body: str) -> int:
        """Return the new comment's id."""

    def edit_comment(self, repository: str, comment_id: int, body: str) -> None: ...

    def set_status(self, repository: str, commit: str, status: CommitStatus) -> None: ...

    def dispatch(
        self, repository: str, workflow: str, branch: str, inputs: Mapping[str, str]
    ) -> None:
        """Start the workflow of that file name, as it is on `branch`."""
