"""All that we ask of a forge. A repository is named as `owner/name`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from triage.errors import WorkError

MAX_COMMENT_LENGTH = 65_536
MAX_DESCRIPTION_LENGTH = 140


class ForgeError(WorkError):
    """Its text is fit for a page, and holds no secret."""


class UnavailableError(ForgeError):
    """No usable answer came. If the request was a write, it may or may not have been applied."""


class ThrottledError(ForgeError):
    """Nothing was applied, and no request may go out before `until`."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message)
        self.until = until


class CredentialsError(ForgeError):
    """The token or the app's key is not accepted."""


class RejectedError(ForgeError):
    """The forge understood the request, refused it and applied nothing."""


class NotFoundError(RejectedError):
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
class Pull:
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
    # Also if the forge does not say where its head is, as once the fork is deleted.
    is_from_fork: bool = True


@dataclass(frozen=True)
class QueueEntry:
    """A commit that a merge queue would merge: a pull request, on top of `parent`."""

    commit: str
    # The base branch's tip, or the commit of the entry ahead.
    parent: str
    number: int


@dataclass(frozen=True)
class Comment:
    # Later comments have higher ones.
    id: int
    author: str
    body: str
    created_at: datetime


@dataclass(frozen=True)
class Status:
    context: str
    state: StatusState
    description: str
    address: str


class Forge(Protocol):
    """Its methods follow every page of a list, and raise nothing but `ForgeError`."""

    def close(self) -> None: ...

    def own_login(self) -> str:
        """As the author of our comments."""

    def default_branch(self, repository: str) -> str: ...

    def requires_status(self, repository: str, branch: str, context: str) -> bool:
        """Whether nothing is merged into the branch without it. Rejected if we may not know."""

    def is_public(self, repository: str) -> bool:
        """Whether anyone may read it without an account."""

    def has_workflow(self, repository: str, workflow: str, branch: str) -> bool:
        """Whether the branch exists, and has a workflow file of that name."""

    def is_workflow_enabled(self, repository: str, workflow: str) -> bool: ...

    def merge_queue(self, repository: str) -> list[QueueEntry]:
        """Those of all branches that await their statuses, in no order."""

    def changed_pulls(self, repository: str, since: datetime | None) -> dict[int, datetime]:
        """When each was last changed, by number: of any state from `since` on, or all open ones."""

    def pull(self, repository: str, number: int) -> Pull: ...

    def changed_paths(self, repository: str, number: int) -> list[str] | None:
        """With both names of a file that moved. None if there are too many to list."""

    def lineage(self, repository: str, pull: Pull) -> list[str]:
        """The merge base of its head and its base branch, then a few hundred first parents."""

    def comments(self, repository: str, number: int, since: datetime | None) -> list[Comment]:
        """Those of the conversation that were written or edited from then on, by their ids."""

    def may_write(self, repository: str, login: str) -> bool: ...

    def post_comment(self, repository: str, number: int, body: str) -> int:
        """Return its id."""

    def edit_comment(self, repository: str, comment_id: int, body: str) -> None: ...

    def set_status(self, repository: str, commit: str, status: Status) -> None: ...

    def dispatch(
        self, repository: str, workflow: str, branch: str, inputs: Mapping[str, str]
    ) -> None:
        """Start the workflow of that file name, as it is on `branch`."""
