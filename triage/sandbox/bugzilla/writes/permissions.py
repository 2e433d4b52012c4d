"""Checks which fields a user may change."""

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.history import FLAGS, differences
from triage.sandbox.bugzilla.model import FakeBug
from triage.sandbox.bugzilla.writes.edit import BugTransaction

# Groups have a rule of their own, and the real server really does let anyone move a bug.
_OPEN_TO_ANYONE = {FLAGS, "cc", "groups", "product", "component"}
_CLOSED_TO_THE_REPORTER = {"assigned_to", "target_milestone"}
_MOZILLA_EDITBUGS_ONLY = {"type", "priority", "severity"}


def check_permissions(edit: BugTransaction, old: FakeBug, new: FakeBug) -> None:
    for name, (removed, added) in differences(old, new, edit.store.vocabulary).items():
        if removed.strip() != added.strip() and not _may_change(edit, name, old, new):
            message = (
                f"You tried to change the {name} field from '{removed}' to '{added}', but only "
                "a user with the required permissions may change that field."
            )
            raise BugzillaError(Code.CHANGE_REFUSED, message)


def _may_change(edit: BugTransaction, name: str, old: FakeBug, new: FakeBug) -> bool:
    user = edit.user
    if (group := edit.store.vocabulary.setters.get(name)) and new.custom.get(name) != "?":
        return user.is_in(group)
    if name in _OPEN_TO_ANYONE or user.is_in("editbugs"):
        return True
    if edit.store.mozilla and name in _MOZILLA_EDITBUGS_ONLY:
        return False
    if name in ("status", "is_confirmed") and old.is_confirmed != new.is_confirmed:
        return user.is_in("canconfirm")
    if user.login == old.assigned_to:
        return True
    if name in _CLOSED_TO_THE_REPORTER or (name == "status" and old.is_open and new.is_open):
        return False
    return user.login == old.creator
