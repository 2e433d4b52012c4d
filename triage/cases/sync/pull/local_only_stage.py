"""Decides when a local-only stage (one that the scheme cannot show in Bugzilla) expires."""

from triage.cases.schemes.scheme import Scheme, Stage
from triage.cases.sync.pull.bug_history import BugHistory
from triage.trackers.bugzilla.values import Bug


def has_stage_expired(
    stage: Stage, value: str, before: Bug | None, bug: Bug, history: BugHistory, scheme: Scheme
) -> bool:
    """Return whether people have moved the bug on since `value` came to stand for `stage`."""
    shown = scheme.read(scheme.value_in(bug))
    if before is None:  # The bug was hidden, so only the stored value is left to compare.
        return shown != scheme.read(value)
    if stage is Stage.UNMARKED and bug.is_open and not before.is_open:
        return True  # Reopening the bug disputes the confirmed outcome.
    shown_before = scheme.read(scheme.value_in(before))
    return (
        (shown.stage is not Stage.UNMARKED and shown != shown_before)
        or scheme.tracker_status(bug) != scheme.tracker_status(before)
        or history.passing(Stage.NEEDS_ANALYSIS) is not None
    )
