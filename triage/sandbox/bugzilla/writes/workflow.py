"""Changes a bug's status and resolution, and marks duplicates."""

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.model import NOBODY, FakeBug
from triage.sandbox.bugzilla.values import Params, as_text
from triage.sandbox.bugzilla.writes.edit import BugTransaction

_UNDER_WAY = ("IN_PROGRESS", "ASSIGNED")


def set_status(edit: BugTransaction, bug: FakeBug, params: Params) -> None:
    vocabulary = edit.store.vocabulary
    if "status" in params:
        _move_to(edit, bug, vocabulary.check("status", as_text(params["status"])))
        if bug.status not in vocabulary.closed_statuses:
            # A resolution sent along with an open status is dropped, not refused.
            _resolve(edit, bug, "")
            return
    if params.get("dupe_of"):
        _mark_duplicate(edit, bug, edit.store.bug(params["dupe_of"], edit.user).id)
    elif "resolution" in params:
        resolution = vocabulary.check("resolution", as_text(params["resolution"]))
        if bug.status not in vocabulary.closed_statuses:
            message = "You cannot set a resolution for open bugs."
            raise BugzillaError(Code.RESOLUTION_NOT_ALLOWED, message)
        if resolution == "DUPLICATE" != bug.resolution:
            raise BugzillaError(Code.ORIGINAL_REQUIRED, "Say which bug this is a duplicate of.")
        _resolve(edit, bug, resolution)
    if bug.status in vocabulary.closed_statuses and not bug.resolution:
        message = f"A valid resolution is required to mark bugs as {bug.status}."
        raise BugzillaError(Code.RESOLUTION_REQUIRED, message)


def require_real_assignee(old: FakeBug, new: FakeBug) -> None:
    """On Mozilla's site a bug cannot be ASSIGNED to a placeholder."""
    is_unassigned = new.assigned_to == NOBODY or new.assigned_to.endswith(".bugs")
    if new.status != "ASSIGNED" or not is_unassigned:
        return
    if new.assigned_to != old.assigned_to:
        new.status = "NEW"
    elif old.status != "ASSIGNED":
        raise BugzillaError(Code.OTHER, "You cannot set an unassigned bug to ASSIGNED.")


def _move_to(edit: BugTransaction, bug: FakeBug, status: str) -> None:
    if status == bug.status:
        return
    closed = edit.store.vocabulary.closed_statuses
    if not _may_move(edit, bug.status, status):
        message = f"You are not allowed to change the bug status from {bug.status} to {status}."
        raise BugzillaError(Code.TRANSITION_REFUSED, message)
    bug.status = status
    if status not in closed:
        bug.is_confirmed = status != "UNCONFIRMED"


def _may_move(edit: BugTransaction, old: str, new: str) -> bool:
    closed = edit.store.vocabulary.closed_statuses
    if old in closed:
        return new not in _UNDER_WAY and (old, new) != ("VERIFIED", "RESOLVED")
    if old == "UNCONFIRMED" and new not in closed and not edit.user.can_confirm:
        return False
    return new not in ("UNCONFIRMED", "REOPENED", "VERIFIED")


def _resolve(edit: BugTransaction, bug: FakeBug, resolution: str) -> None:
    bug.resolution = resolution
    if resolution != "DUPLICATE":
        _forget_original(edit, bug)


def _forget_original(edit: BugTransaction, bug: FakeBug) -> None:
    if bug.dupe_of in edit.store.bugs:
        edit.draft(bug.dupe_of).exclude("duplicates", bug.id)
    bug.dupe_of = None


def _mark_duplicate(edit: BugTransaction, bug: FakeBug, original_id: int) -> None:
    if original_id == bug.dupe_of:
        return
    _check_no_loop(edit, bug, original_id)
    _forget_original(edit, bug)
    if bug.resolution != "DUPLICATE":
        bug.status, bug.resolution = "CLOSED" if edit.store.red_hat else "RESOLVED", "DUPLICATE"
    bug.dupe_of = original_id
    original = edit.draft(original_id)
    original.include("duplicates", bug.id)
    if bug.creator != original.creator and edit.store.user(bug.creator).can_see(original):
        original.include("cc", bug.creator)
    edit.remark(bug, f"*** This bug has been marked as a duplicate of bug {original_id} ***")
    edit.remark(original, f"*** Bug {bug.id} has been marked as a duplicate of this bug. ***")


def _check_no_loop(edit: BugTransaction, bug: FakeBug, original_id: int) -> None:
    seen = {bug.id}
    link = edit.peek(original_id)
    while link is not None:
        if link.id in seen:
            message = f"Marking bug {bug.id} as a duplicate of bug {original_id} makes a loop."
            raise BugzillaError(Code.DUPLICATE_LOOP, message)
        seen.add(link.id)
        link = edit.peek(link.dupe_of) if link.dupe_of else None
