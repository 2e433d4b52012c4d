"""Finds the edits that an update of ours overwrote, and plans their repair. Pure.

Bugzilla has no collision check, but it says what each update replaced.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from triage.cases import whiteboard
from triage.cases.scheme import Scheme
from triage.sync.keywords import KEYWORDS, beyond_ours
from triage.tracker.redhat import SUB_COMPONENT
from triage.tracker.values import FLAGS, UNSET, Bug, Change, Value

_LIST_FIELDS = {"blocks", "cc", "depends_on", "groups", "keywords", "regressed_by", "see_also"}
_DERIVED_FIELDS = {"cf_last_resolved", "classification", "is_confirmed", "triage_owner"}
_PLACE = ("product", "component", SUB_COMPONENT, "version", "target_milestone")
_MOVE_EFFECTS = (FLAGS, "groups", "cf_status_", "cf_tracking_")


class Overwrite(Value):
    """`field` holds `left` because of us, and should hold `wanted`."""

    field: str
    left: str
    wanted: str


def find_overwrites(
    read: Bug,
    update: Mapping[str, Any],
    changes: Mapping[str, Change],
    scheme: Scheme,
    reapply: Callable[[str], str],
    *,
    is_repair: bool = False,
) -> list[Overwrite]:
    """`reapply` does to another value of the scheme's field what we meant to do to `read`."""
    overwrites = []
    if KEYWORDS in update and KEYWORDS in changes:
        changes = {**changes, KEYWORDS: beyond_ours(changes[KEYWORDS], update)}
    for field, change in changes.items():
        if not _overwrote(field, change, read, update, changes, scheme):
            continue
        is_shared = field == scheme.field and field in update
        # What a repair carries is a person's edit, which another's change of our tag must keep.
        ours_stands = is_shared and (is_repair or not changed_our_tag(read, changes, scheme))
        wanted = reapply(change.removed) if ours_stands else change.removed
        if wanted != change.added:
            overwrites.append(Overwrite(field=field, left=change.added, wanted=wanted))
    return overwrites


def changed_our_tag(read: Bug, changes: Mapping[str, Change], scheme: Scheme) -> bool:
    if (change := changes.get(scheme.field)) is None:
        return False
    theirs = read.with_text(scheme.field, change.removed)
    return scheme.marking_of(theirs).overtakes(scheme.marking_of(read))


def plan_repair(
    overwrites: Sequence[Overwrite], current: Mapping[str, Any], scheme: Scheme
) -> dict[str, Any]:
    """Safe to repeat. A field that has been changed yet again keeps that newer value."""
    update: dict[str, Any] = {}
    for overwrite in overwrites:
        field, left, wanted = overwrite.field, overwrite.left, overwrite.wanted
        value = current.get(field)
        if field in _LIST_FIELDS:
            present = {str(item) for item in value or ()}
            add, remove = _items(wanted) - present, _items(left) & present
            if add or remove:
                update[field] = {"add": sorted(add), "remove": sorted(remove)}
        elif str(value or "") == left:
            update[field] = wanted
        elif value != wanted:
            merged = _merged(field, left, wanted, str(value or ""), scheme)
            if merged != str(value or ""):
                update[field] = merged
    if SUB_COMPONENT in update:  # Red Hat takes one only together with its component.
        update.setdefault("component", current.get("component"))
    return update


def crossed_by_repair(
    seen: Mapping[str, str],
    update: Mapping[str, Any],
    changes: Mapping[str, Change],
    scheme: Scheme,
) -> list[Overwrite]:
    """A repair sends fields that no other write does, and may replace a newer edit of those."""
    overwrites = []
    for field, change in changes.items():
        if field in seen and isinstance(update.get(field), str) and change.removed != seen[field]:
            wanted = _merged(field, seen[field], change.added, change.removed, scheme)
            if field not in (scheme.field, "assigned_to", *_PLACE) and wanted != change.added:
                overwrites.append(Overwrite(field=field, left=change.added, wanted=wanted))
    return overwrites


def _merged(field: str, before: str, after: str, newer: str, scheme: Scheme) -> str:
    """The edit from `before` to `after` together with a newer one, where both can stand."""
    if field == scheme.field:
        return scheme.carry_over(before, after, onto=newer)
    return whiteboard.carry_over(before, after, onto=newer) if field == "whiteboard" else newer


def _overwrote(
    field: str,
    change: Change,
    read: Bug,
    update: Mapping[str, Any],
    changes: Mapping[str, Change],
    scheme: Scheme,
) -> bool:
    if _was_cleared_by_move(field, change, read, update):
        return False
    if field == scheme.field and field in update:
        return change.removed != scheme.value_in(read)
    if field == KEYWORDS:
        return bool(change.added or change.removed)
    if field == "assigned_to" and _sets_assignee(update):
        return change.removed.lower() != read.assigned_to
    if field in _PLACE and "component" in update:
        # These only make sense together, so a move of theirs is put back as a whole.
        return _had_moved(read, changes)
    return not _is_our_doing(field, change, update)


def _was_cleared_by_move(field: str, change: Change, read: Bug, update: Mapping[str, Any]) -> bool:
    """Mozilla's site clears the tracking flags that a bug's new component does not have."""
    if not (field.startswith("cf_") and change.added == UNSET and "component" in update):
        return False
    if field in read.custom_fields:
        return change.removed in (read.custom_fields[field], update.get(field))
    return "product" in update


def _had_moved(read: Bug, changes: Mapping[str, Change]) -> bool:
    # At Red Hat a bug can be in several components, of which we read the first.
    return any(
        getattr(read, field) not in (changes[field].removed, *_items(changes[field].removed))
        for field in ("product", "component", SUB_COMPONENT)
        if field in changes
    )


def _sets_assignee(update: Mapping[str, Any]) -> bool:
    return "assigned_to" in update or "reset_assigned_to" in update


def _is_our_doing(field: str, change: Change, update: Mapping[str, Any]) -> bool:
    """Whether we sent the field, or Bugzilla changes it by itself along with one that we sent."""
    if field in update or field in _DERIVED_FIELDS or (field == FLAGS and "flags" in update):
        return True
    if field == "cc":
        return not change.removed
    if field == "status" and _sets_assignee(update):
        # Mozilla's keeps ASSIGNED in step with the assignee.
        return {change.removed, change.added} <= {"ASSIGNED", "NEW", "UNCONFIRMED"}
    return "component" in update and field.startswith(_MOVE_EFFECTS)


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",") if item.strip()}
