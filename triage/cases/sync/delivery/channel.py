"""The outbox channel for Bugzilla writes: re-read the bug, apply the intent, send one update."""

from typing import Any, TypeVar

from triage.cases.audit import SERVICE, record_event
from triage.cases.enums import EventKind
from triage.cases.intents import Intent
from triage.cases.locks import case_lock
from triage.cases.models import Case
from triage.cases.review.undo import discard_if_undone
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.delivery import duplicates, in_flight_writes, rate_limit
from triage.cases.sync.delivery.collisions import plan_repair
from triage.cases.sync.delivery.confirm_write import (
    Repair,
    WriteAttempt,
    confirm_repair,
    confirm_write,
)
from triage.cases.sync.delivery.error_mapping import as_outbox_errors
from triage.cases.sync.delivery.plan import (
    SiteInfo,
    find_own_comments,
    format_comment,
    group_hint,
    plan_update,
)
from triage.cases.sync.lost_writes import supersede_write
from triage.cases.sync.pull.ingest import hide_bug, ingest_snapshots, needs_ingest
from triage.cases.writes import CHANNEL, bug_id_of, intent_of, open_writes, unblock_later_writes
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox import store
from triage.core.outbox.loop import RetryError
from triage.core.outbox.models import Message, MessageState, Rank
from triage.core.outbox.pause import is_paused
from triage.core.settings import current_settings
from triage.trackers.bugzilla.client import Tracker
from triage.trackers.bugzilla.errors import (
    NotVisibleError,
    TrackerError,
    TrackerRejectedError,
    TrackerUnavailableError,
)
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import Bug, Receipt, UnreadableBug

T = TypeVar("T")

_CHANGE_REFUSED = 115
_BEHIND = "Bugzilla does not show the latest change of this bug yet."
_IN_FLIGHT = "Bugzilla did not answer in time and may yet apply it, so it is not sent again yet."


class BugzillaChannel:
    name = CHANNEL

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._scheme = current_scheme()

    def locks(self, message: Message) -> list[str]:
        return [case_lock(bug_id_of(message))]

    def already_sent(self, message: Message) -> bool:
        """Look for the last attempt in Bugzilla, and confirm the write if it is there."""
        until = in_flight_writes.in_flight_until(message)
        if until and until - clock.now() <= in_flight_writes.WINDOW_AFTER_CRASH:
            clock.sleep_until(until)
            until = None
        with as_outbox_errors(self._tracker):
            if message.rank == Rank.REPAIR:
                self._find_repair(message)
            elif message.notes:
                self._read(bug_id_of(message))
        if until and message.state is MessageState.PENDING:
            raise RetryError(_IN_FLIGHT)
        return message.state is not MessageState.PENDING

    def send(self, message: Message) -> None:
        with as_outbox_errors(self._tracker):
            if message.rank == Rank.REPAIR:
                self._repair(message)
            else:
                self._apply(message)

    def after_refusal(self, message: Message) -> None:
        unblock_later_writes(bug_id_of(message))

    def _apply(self, message: Message) -> None:
        bug_id, intent = bug_id_of(message), intent_of(message)
        rate_limit.require_budget()
        rate_limit.wait_for_gap(bug_id)
        bug = self._read(bug_id)
        if bug is None or message.state is not MessageState.PENDING:
            return
        if duplicates.is_original_missing(message, self._tracker):
            with transaction(case_lock(bug_id)):
                duplicates.return_to_profiler(message)
            return
        site, markdown = self._load_site(intent, bug), self._tracker.connection.is_mozilla
        with transaction(case_lock(bug_id)):
            discard_if_undone(message)  # The snapshot has shown that no earlier attempt arrived.
            if not bug.is_open and message.is_open:
                supersede_write(message, "The bug was resolved first.")
            if not message.is_open:
                return
            case = db.session.get_one(Case, bug_id)
            plan = plan_update(intent, bug, case.hold, site, self._scheme)
            attempt = WriteAttempt(read=bug, **vars(plan))
            message.notes = attempt.model_dump(mode="json")
            mirrored = db.session.get_one(MirroredBug, bug_id)
            mirrored.is_behind = True  # The next read must look for our comment.
            comment = format_comment(intent.comment, message.unique_key, markdown=markdown)
        receipt = self._write(message, bug, plan.update | {"comment": {"body": comment}})
        with transaction(case_lock(bug_id)):
            confirm_write(message, case, mirrored, receipt, self._scheme)

    def _repair(self, message: Message) -> None:
        bug_id, repair = bug_id_of(message), Repair.model_validate(message.notes)
        fields = [overwrite.field for overwrite in repair.overwrites]
        rate_limit.wait_for_gap(bug_id)
        try:
            bug, current = self._tracker.bug_with_fields(bug_id, fields)
            read = _require_readable(bug)
            update = plan_repair(repair.overwrites, current, self._scheme)
            seen = {field: str(current.get(field) or "") for field in fields}
            with transaction(case_lock(bug_id)):
                repair = repair.model_copy(update={"read": read, "seen": seen, "update": update})
                message.notes = repair.model_dump(mode="json")
            receipt = self._write(message, read, update) if update else None
        except TrackerRejectedError as error:
            with transaction(case_lock(bug_id)):
                store.finish(message, MessageState.SET_ASIDE, str(error))
                note = "An edit that our write replaced could not be put back; see the history."
                record_event(db.session.get_one(Case, bug_id), EventKind.CONFLICT, SERVICE, note)
            self._read(bug_id)
        else:
            self._end_repair(message, receipt)

    def _find_repair(self, message: Message) -> None:
        bug_id = bug_id_of(message)
        activity = self._tracker.activity([bug_id])[bug_id]
        if isinstance(activity, UnreadableBug):
            return
        keys = {each.unique_key for each in store.all_messages(CHANNEL, message.order_key)}
        logins = {own.creator for own in find_own_comments(activity.comments, keys).values()}
        if receipt := Repair.model_validate(message.notes).receipt_in(activity.history, logins):
            self._end_repair(message, receipt)

    def _end_repair(self, message: Message, receipt: Receipt | None) -> None:
        bug_id = bug_id_of(message)
        with transaction(case_lock(bug_id)):
            confirm_repair(message, db.session.get_one(Case, bug_id), receipt, self._scheme)
        self._read(bug_id)  # The restored edit is a person's step, which the case must follow.

    def _read(self, bug_id: int) -> Bug | None:
        """Read and ingest the bug, which sets aside the writes that people have superseded."""
        try:
            bug: Bug | None = _require_readable(self._tracker.bug(bug_id))
        except NotVisibleError:
            bug = None
        if bug is None or bug.groups:
            with transaction(case_lock(bug_id)):
                hide_bug(bug_id)
            return None
        mirrored = db.session.get(MirroredBug, bug_id)
        if mirrored is None or needs_ingest(bug, mirrored, self._scheme):
            activity = _require_readable(self._tracker.activity([bug_id])[bug_id])
            with transaction(case_lock(bug_id)):
                ingested = ingest_snapshots([(bug, activity)], read_at=None)
            if not ingested:
                is_in_flight = any(map(in_flight_writes.in_flight_until, open_writes(bug_id)))
                raise RetryError(_IN_FLIGHT if is_in_flight else _BEHIND)
        return bug

    def _write(self, message: Message, bug: Bug, update: dict[str, Any]) -> Receipt:
        try:
            return self._update(message, bug.id, update)
        except NotVisibleError as error:
            raise RetryError(str(error)) from None  # The next read hides the bug.
        except TrackerRejectedError as error:
            # For example, someone cleared a flag just before we did.
            if self._tracker.bug(bug.id) != bug:
                raise RetryError(f"The bug changed as we wrote. {error}") from None
            needs_group = self._scheme.group and self._scheme.field in update
            if error.code == _CHANGE_REFUSED and needs_group:
                reason = f"{error} {group_hint(self._scheme)}"
                raise TrackerRejectedError(reason, error.code) from None
            raise

    def _update(self, message: Message, bug_id: int, update: dict[str, Any]) -> Receipt:
        with transaction(case_lock(bug_id)):
            if is_paused():  # The pause may have started while we read the bug.
                raise RetryError("The service was paused.")
            recent_write = rate_limit.record_write(bug_id, is_repair=message.rank == Rank.REPAIR)
            in_flight_writes.record_sending(message)
        sent_at = clock.now()
        try:
            return self._tracker.update(bug_id, update)
        except TrackerError as error:
            may_land = isinstance(error, TrackerUnavailableError)
            with transaction(case_lock(bug_id)):
                in_flight_writes.record_send_failure(message, sent_at, may_land=may_land)
            raise
        finally:
            with transaction(case_lock(bug_id)):
                recent_write.written_at = clock.now()

    def _load_site(self, intent: Intent, bug: Bug) -> SiteInfo:
        settings = current_settings(BugzillaSettings)
        product = self._tracker.product(bug.product) if intent.profiler or intent.asked else None
        target = intent.component.product if intent.component else bug.product
        return SiteInfo(
            nobody=settings.nobody,
            always_needinfo=settings.always_needinfo,
            component=product.component(bug.location.name) if product else None,
            new_product=self._tracker.product(target) if target != bug.product else None,
            # Not from the catalog: a keyword deleted since then would fail the whole update.
            keywords=tuple(self._tracker.keywords()) if intent.keywords else (),
        )


def _require_readable(value: T | UnreadableBug) -> T:
    if isinstance(value, UnreadableBug):
        raise RetryError(value.reason)
    return value
