"""The `Scheme` protocol: how Bugzilla shows stages and priorities. Only schemes know the format.

`tag_scheme.py` and `field_scheme.py` are the two kinds, and `current_scheme()` is the one in use.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from triage.trackers.bugzilla.values import Bug, Flag


class Stage(StrEnum):
    """The part of a case's state that Bugzilla can show."""

    UNMARKED = "unmarked"
    NOMINATED = "nominated"
    DECLINED = "declined"
    NEEDS_ANALYSIS = "needs_analysis"
    ANALYZED = "analyzed"
    RATED = "rated"


@dataclass(frozen=True)
class TrackerStatus:
    stage: Stage = Stage.UNMARKED
    priorities: tuple[str, ...] = ()

    @property
    def priority(self) -> str | None:
        return self.priorities[0] if self.priorities else None

    def supersedes(self, earlier: "TrackerStatus") -> bool:
        """Return whether this supersedes `earlier`. A priority set before analysis does not."""
        if self.stage is earlier.stage is Stage.NEEDS_ANALYSIS:
            return False
        return self.stage is not earlier.stage or set(self.priorities) != set(earlier.priorities)

    def with_local_stage(self, unshown: Stage | None) -> "TrackerStatus":
        """Return this status with the stage that we store because the scheme cannot show it."""
        if unshown is None:
            return self
        return TrackerStatus(unshown, self.priorities if unshown is Stage.ANALYZED else ())


NO_STATUS = TrackerStatus()

SHELVED = (Stage.NOMINATED, Stage.DECLINED)


class Scheme(Protocol):
    """Reads and writes a tracker status. A *value* is the field's content; a priority is a key."""

    # Priorities

    @property
    def priorities(self) -> tuple[str, ...]:
        """All the priorities that are recognized, most urgent first."""

    @property
    def choices(self) -> tuple[str, ...]:
        """The priorities that people may choose, most urgent first."""

    @property
    def urgent_priority(self) -> str: ...

    @property
    def not_performance_priority(self) -> str | None:
        """The priority that means "not a performance problem", if there is one."""

    def rank(self, priority: str) -> int:
        """Return 1 for the most urgent priority. An unknown one ranks last."""

    def meaning(self, priority: str) -> str: ...

    def advice(self, priority: str) -> str:
        """Return the advice on when to choose this priority."""

    def parse_choice(self, text: str) -> str:
        """Parse a key or label, ignoring case, into a key. Raise `InputError` if not offered."""

    def suggestion_in(self, comment: str) -> str | None:
        """Return the last priority that a comment suggests, ignoring quoted lines."""

    # Display text

    @property
    def title(self) -> str:
        """The field's name on Bugzilla's pages."""

    @property
    def noun(self) -> str:
        """Completes "our ... was changed"."""

    @property
    def marked(self) -> str:
        """Completes "the bug was ... a week ago"."""

    def label(self, priority: str) -> str:
        """Return the priority as Bugzilla shows it."""

    def stage_label(self, stage: Stage | str) -> str:
        """Return the stage as Bugzilla shows it. Not for UNMARKED or RATED."""

    # Reading

    @property
    def field(self) -> str: ...

    @property
    def vocabulary(self) -> Mapping[str, str]:
        """The tag or value for each priority, and for each stage that has its own."""

    @property
    def searches(self) -> list[dict[str, str]]:
        """Searches that together find at least every marked bug. Their charts start at `f2`."""

    def value_in(self, bug: Bug) -> str: ...

    def read(self, value: str) -> TrackerStatus: ...

    def tracker_status(self, bug: Bug) -> TrackerStatus:
        """Return the bug's status. Unlike `read`, this also considers its other fields."""

    def related_fields(self, bug: Bug) -> tuple[str, ...]:
        """Return the history names of the other fields that affect this bug's status."""

    def shows(self, stage: Stage) -> bool:
        """Return whether the stage has its own tag or value."""

    def awaits_answer(self, bug: Bug, ours: Flag | None = None) -> bool:
        """Return whether the bug is on hold for a question other than our flag, `ours`."""

    # Writing

    @property
    def group(self) -> str:
        """The Bugzilla group that may set the field; empty if none is known."""

    def write(self, value: str, stage: Stage, priority: str | None = None) -> str:
        """Return `value` changed to show `stage`, as far as it can."""

    def write_undo(self, value: str, earlier_priority: str | None) -> str:
        """Return `value` with a decision undone: analyzed, with its earlier priority if any."""

    def write_assignment(self, value: str) -> str: ...

    def write_question(self, value: str) -> str: ...

    def write_answer(self, value: str) -> str:
        """Return `value` changed to show that no question is open."""

    def carry_over(self, before: str, after: str, *, onto: str) -> str:
        """Merge two edits of `before`. If `onto` changed the status, its status wins."""
