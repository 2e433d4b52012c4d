"""Confirms a write that reached Bugzilla, from its reply or from the bug's history."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from triage.cases.audit import SERVICE, record_event
from triage.cases.enums import EventKind
from triage.cases.intents import Intent, Step
from triage.cases.models import Case
from triage.cases.schemes.scheme import Scheme
from triage.cases.sync.delivery.collisions import (
    Overwrite,
    find_overwrites,
    find_repair_overwrites,
    overwrote_status_change,
)
from triage.cases.sync.delivery.keywords import KEYWORDS, keywords_added_by, parse_keywords
from triage.cases.sync.lost_writes import store_superseding_status, supersede_write
from triage.cases.writes import CHANNEL, intent_of
from triage.core.outbox import store
from triage.core.outbox.models import Message, MessageState, Rank
from triage.lib.text import join_words
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.values import (
    FLAGS,
    HISTORY_ROW_LENGTH,
    Activity,
    Bug,
    Change,
    Comment,
    Edit,
    Receipt,
    Value,
)

_POSTED = "The comment was posted."


class WriteAttempt(Value):
    """One attempt at a write, stored with the message before sending, to survive a crash."""

    read: Bug
    update: dict[str, Any]
    assignee: str | None
    needinfo: str | None


class Repair(Value):
    """The edits to restore and, after an attempt, what we read and sent."""

    overwrites: tuple[Overwrite, ...]
    # When Bugzilla applied the write that overwrote them.
    harmed_at: datetime | None = None
    read: Bug | None = None
    # The values of the overwritten fields in `read`.
    seen: dict[str, str] = Field(default_factory=dict)
    update: dict[str, Any] = Field(default_factory=dict)

    def receipt_in(self, history: Iterable[Edit], own_logins: Collection[str]) -> Receipt | None:
        """Find the repair in the history. It has no comment, so match our next edit's values."""
        if self.read is None or not self.update:
            return None
        sent = {field: value for field, value in self.update.items() if isinstance(value, str)}
        for edit in history:
            is_since = edit.when >= self.read.last_change_time and edit.when != self.harmed_at
            added = {field: change.added for field, change in edit.changes.items()}
            matches = all(added.get(field, value) == value for field, value in sent.items())
            if edit.who in own_logins and is_since and matches:
                return Receipt(last_change_time=edit.when, changes=edit.changes)
        return None


def has_posted_comment(message: Message) -> bool:
    is_sent = message.state is MessageState.SENT and message.rank != Rank.REPAIR
    return is_sent or message.reason.endswith(_POSTED)


def confirm_write(
    message: Message, case: Case, mirrored: MirroredBug, receipt: Receipt, scheme: Scheme
) -> None:
    attempt, intent = WriteAttempt.model_validate(message.notes), intent_of(message)
    read, update, changes = attempt.read, attempt.update, receipt.changes
    _record_owned_fields(case, attempt, receipt)
    if intent.keywords:
        case.held_keywords = keywords_added_by(update, changes)
    reapply = partial(intent.applied_to, scheme=scheme)
    written = _apply_receipt(read, receipt)
    overwrites = find_overwrites(read, update, changes, scheme, reapply)
    is_repairing = _queue_repair(case, overwrites, receipt)
    if is_repairing and scheme.field in update and overwrote_status_change(read, changes, scheme):
        # After the repair, the next snapshot differs from this one by just the person's edit.
        written = written.with_text(scheme.field, scheme.value_in(read))
        reason = f"Our {scheme.noun} was changed in Bugzilla at the same moment, and that stands."
        supersede_write(message, f"{reason} {_POSTED}")
        overwritten = read.with_text(scheme.field, changes[scheme.field].removed)
        store_superseding_status(message, scheme.tracker_status(overwritten))
    else:
        _record_local_only_stage(case, intent, written, scheme)
        store.finish(message, MessageState.SENT)
    mirrored.store_own_write(written)


def confirm_from_history(
    message: Message,
    case: Case,
    mirrored: MirroredBug,
    comment: Comment,
    activity: Activity,
    scheme: Scheme,
) -> None:
    """Confirm a write whose reply was lost, from the history entry next to our comment."""
    attempt = WriteAttempt.model_validate(message.notes)
    changes = _changes_made_with(comment, activity)
    if (change := changes.get(scheme.field)) and (sent := attempt.update.get(scheme.field)):
        read = scheme.value_in(attempt.read)
        replaced = change.removed
        if _is_recorded_as(read, replaced) and _is_recorded_as(sent, change.added):
            replaced = read
        elif not _is_recorded_as(sent, change.added) or len(replaced) > HISTORY_ROW_LENGTH:
            replaced = read
            note = "The history does not show whether our write replaced an edit; please check."
            record_event(case, EventKind.CONFLICT, SERVICE, note)
        changes[scheme.field] = Change(removed=replaced, added=sent)
    receipt = Receipt(last_change_time=comment.creation_time, changes=changes)
    confirm_write(message, case, mirrored, receipt, scheme)


def confirm_after_restore(
    message: Message,
    case: Case,
    mirrored: MirroredBug,
    comment: Comment,
    activity: Activity,
    scheme: Scheme,
) -> None:
    """Confirm a write whose comment is there but whose attempt was lost in a backup restore.

    Any collision was repaired at the time, so only the values that the write set are recorded.
    """
    intent, changes = intent_of(message), _changes_made_with(comment, activity)
    added = {field: change.added for field, change in changes.items()}
    if "assigned_to" in added:
        case.held_assignee = intent.profiler if added["assigned_to"] == intent.profiler else None
    person = intent.asked or intent.profiler
    if person and f"needinfo?({person})" in added.get(FLAGS, ""):
        case.held_needinfo, case.held_needinfo_at = person, comment.creation_time
    if intent.keywords:
        case.held_keywords = sorted(parse_keywords(added.get(KEYWORDS, "")))
    receipt = Receipt(last_change_time=comment.creation_time, changes=changes)
    written = _apply_receipt(mirrored.snapshot, receipt)
    _record_local_only_stage(case, intent, written, scheme)
    store.finish(message, MessageState.SENT)
    mirrored.store_own_write(written)


def confirm_repair(message: Message, case: Case, receipt: Receipt | None, scheme: Scheme) -> None:
    """Confirm a repair, which may itself collide. No receipt means nothing was left to restore."""
    repair = Repair.model_validate(message.notes)
    store.finish(message, MessageState.SENT)
    if receipt is None or (read := repair.read) is None:
        return

    def reapply(value: str) -> str:
        return scheme.carry_over(scheme.value_in(read), repair.update[scheme.field], onto=value)

    overwrites = find_overwrites(
        read, repair.update, receipt.changes, scheme, reapply, is_repair=True
    )
    overwrites += find_repair_overwrites(repair.seen, repair.update, receipt.changes, scheme)
    _queue_repair(case, overwrites, receipt)


def _changes_made_with(comment: Comment, activity: Activity) -> dict[str, Change]:
    changes: dict[str, Change] = {}
    for edit in activity.history:
        if (edit.who, edit.when) == (comment.creator, comment.creation_time):
            changes |= edit.changes
    return changes


def _queue_repair(case: Case, overwrites: list[Overwrite], receipt: Receipt) -> bool:
    """Queue a repair of whatever can be restored, and return whether one was queued."""
    if any(overwrite.field == FLAGS for overwrite in overwrites):
        note = "Our write undid a flag that was changed at the same moment; please set it again."
        record_event(case, EventKind.CONFLICT, SERVICE, note)
    repairable = tuple(overwrite for overwrite in overwrites if overwrite.field != FLAGS)
    repair = Repair(overwrites=repairable, harmed_at=receipt.last_change_time)
    if not repair.overwrites:
        return False
    intent = Intent(step=Step.REPAIR).model_dump(mode="json")
    message = store.enqueue(CHANNEL, str(case.bug_id), intent, rank=Rank.REPAIR)
    message.notes = repair.model_dump(mode="json")
    fields = join_words(overwrite.field for overwrite in repair.overwrites)
    note = f"Our write crossed someone's edit of {fields}, which is put back."
    record_event(case, EventKind.REPAIRED, SERVICE, note, message=message)
    return True


def _record_owned_fields(case: Case, attempt: WriteAttempt, receipt: Receipt) -> None:
    # If setting the assignee changed nothing, a person had just set the same one, and owns it.
    came_second = "assigned_to" in attempt.update and "assigned_to" not in receipt.changes
    case.held_assignee = None if came_second else attempt.assignee
    if attempt.needinfo is None or any("new" in flag for flag in attempt.update.get("flags", ())):
        case.held_needinfo = attempt.needinfo
        case.held_needinfo_at = receipt.last_change_time if attempt.needinfo else None


def _record_local_only_stage(case: Case, intent: Intent, written: Bug, scheme: Scheme) -> None:
    if intent.stage:
        value = intent.applied_to(scheme.value_in(written), scheme)
        status = scheme.tracker_status(written.with_text(scheme.field, value))
        is_shown = status.stage is intent.stage
        case.unshown_stage, case.unshown_as = (None, "") if is_shown else (intent.stage, value)


def _apply_receipt(read: Bug, receipt: Receipt) -> Bug:
    """Apply our write to the snapshot, so that no pull mistakes it for a person's edit."""
    for name, change in receipt.changes.items():
        if read.text_of(name) is not None:
            read = read.with_text(name, change.added)
    fields = read.model_dump()
    return Bug.model_validate(fields | {"last_change_time": receipt.last_change_time})


def _is_recorded_as(value: str, recorded: str) -> bool:
    if len(value) <= HISTORY_ROW_LENGTH:
        return recorded == value
    return sorted("".join(recorded.split())) == sorted("".join(value.split()))
