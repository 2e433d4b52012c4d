"""Reads changed bugs from Bugzilla in batches, and yields the functions that store them."""

import gc
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa
from flask import current_app
from flask.ctx import AppContext

from triage.cases.enums import State
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme, record_scheme, scheme_is_recorded
from triage.cases.sync.models import SkippedBug, skipped_bugs, sync_status, sync_status_for_update
from triage.cases.sync.pull.closed_cases import ClosedCaseCheck
from triage.cases.sync.pull.ingest import MAX_REPLICA_LAG, hide_bug, ingest_snapshots, needs_ingest
from triage.core import clock
from triage.core.db import db, is_outage, transaction
from triage.core.settings import current_settings
from triage.lib.sequences import batched
from triage.lib.stopping import is_stopping
from triage.people.accounts.members import active_members, update_login_problems
from triage.trackers.bugzilla.catalog import store_catalog, store_keywords
from triage.trackers.bugzilla.client import IDS_PER_ACTIVITY_READ, Tracker
from triage.trackers.bugzilla.errors import (
    KeyRejectedError,
    NotVisibleError,
    TrackerRejectedError,
    TrackerUnavailableError,
)
from triage.trackers.bugzilla.mirror import mirrored_bugs
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import Activity, Bug, Product, UnreadableBug

log = logging.getLogger(__name__)

# Mozilla's searches may run on a replica that is up to this far behind.
OVERLAP = timedelta(minutes=5)
CATALOG_INTERVAL = timedelta(hours=1)
# A change of our permissions or settings updates no bug's timestamp; only a full search sees it.
SWEEP_INTERVAL = timedelta(days=1)
_ABSENCES_TO_CONFIRM = 3
# Small enough that a page waiting to write does not notice the delay.
_BUGS_PER_TRANSACTION = 100
# Batches read ahead: enough to keep requests going, and few enough to bound memory use.
_PREFETCH_DEPTH = 6

# Stores one batch. It makes no request, and must be called in a transaction.
StoreBatch = Callable[[], None]
Progress = Callable[[int], None]


class BugPull:
    """One pull. Reading is separate from storing, so that the two can run concurrently."""

    def __init__(self, tracker: Tracker, *, refresh: bool, sweep: bool, on_read: Progress) -> None:
        status, now = sync_status(), clock.now()
        self._tracker, self._on_read = tracker, on_read
        self._refresh = refresh or _is_due(status.catalog_at, CATALOG_INTERVAL, now)
        self._is_new_scheme = not scheme_is_recorded()
        self._sweep = sweep or self._is_new_scheme or _is_due(status.swept_at, SWEEP_INTERVAL, now)
        self._previous = status.last_pull_began
        self._unseen = self._known_ids()
        self._closed = ClosedCaseCheck(tracker)
        self._hidden: set[int] = set()
        self._seen: set[int] = set()
        # Set at the end of a pull in which Bugzilla answered but no bug could be ingested.
        self.failure = ""
        self._were_hidden = set(db.session.scalars(sa.select(Case.bug_id).where(~Case.bug.has())))

    def read(self) -> Iterator[StoreBatch]:
        """Read all changes. After a `TrackerError`, the next pull starts from the same point."""
        began = self._tracker.server_time()
        if self._is_new_scheme:
            yield _store_scheme
        if self._refresh:
            yield partial(_store_catalog, self._tracker.catalog())
            yield partial(store_keywords, self._tracker.keywords())
        yield from self._read_logins()

        products = {"product": list(current_settings(BugzillaSettings).products)}
        since = None if self._sweep or not self._previous else self._previous - OVERLAP
        if since:
            self._unseen |= self._closed.find_changed(since)
        for filters in current_scheme().searches:
            for page in self._tracker.search({**filters, **products}, changed_since=since):
                yield from self._read_page(page, began)
        # A search for tags misses bugs that lost their tag, were resolved or became restricted.
        for page in self._tracker.bugs(sorted(self._unseen)):
            yield from self._read_page(page, began)
        self._confirm_absences()
        yield partial(self._finish, began)

    def read_by_ids(self, ids: Sequence[int]) -> Iterator[StoreBatch]:
        """Read only these bugs. The poll position is not moved, so polls miss nothing."""
        # So soon after a change, a replica may show part of it; the next poll reads it again.
        began = self._tracker.server_time() - OVERLAP
        cases = set(db.session.scalars(sa.select(Case.bug_id).where(Case.bug_id.in_(ids))))
        self._unseen = set(cases)
        yield from self._read_logins()
        for page in self._tracker.bugs(ids):
            relevant = [bug for bug in page if bug.id in cases or _is_in_our_products(bug)]
            yield from self._read_page(relevant, began)
        self._confirm_absences()
        yield self._hide_invisible_bugs

    def _known_ids(self) -> set[int]:
        known = sa.select(Case.bug_id)
        if not self._sweep:
            is_behind = Case.bug.has(MirroredBug.is_behind)
            known = known.where((Case.state != State.CLOSED) | is_behind)
        return set(db.session.scalars(known.union(sa.select(SkippedBug.bug_id))))

    def _read_logins(self) -> Iterator[StoreBatch]:
        members = active_members()
        logins = sorted(m.login for m in members if self._refresh or m.login_problem is None)
        if self._refresh and current_settings(BugzillaSettings).has_key:
            # One unknown login fails a whole batch, so leave out those that are still invalid.
            bad = [member.login for member in members if member.login_problem]
            logins = sorted(set(logins) - set(bad) | self._tracker.usable_logins(bad))
        try:
            yield partial(update_login_problems, logins, self._tracker.accounts(logins))
        except (KeyRejectedError, TrackerRejectedError):
            if current_settings(BugzillaSettings).has_key:
                raise  # Without a key, a site may refuse to list accounts.

    def _read_page(
        self, page: Sequence[Bug | UnreadableBug], began: datetime
    ) -> Iterator[StoreBatch]:
        self._seen |= {bug.id for bug in page}
        self._unseen -= {bug.id for bug in page}
        changed, unreadable = self._split(page, began)
        unchanged = {bug.id for bug in page} - {bug.id for bug in changed}
        if unchanged:
            yield partial(_record_skipped, unchanged, unreadable)
        self._on_read(len(unchanged))
        for bugs in batched(changed, IDS_PER_ACTIVITY_READ):
            activities = self._tracker.activity([bug.id for bug in bugs])
            pairs = [(bug, activities[bug.id]) for bug in bugs]
            for batch in batched(pairs, _BUGS_PER_TRANSACTION):
                yield partial(_store_changed_bugs, batch, began)
            self._on_read(len(bugs))

    def _split(
        self, bugs: Sequence[Bug | UnreadableBug], now: datetime
    ) -> tuple[list[Bug], list[UnreadableBug]]:
        """Return the changed bugs and the unreadable ones, and remember the restricted ones."""
        ids = [bug.id for bug in bugs]
        cases = set(db.session.scalars(sa.select(Case.bug_id).where(Case.bug_id.in_(ids))))
        mirrors, scheme = mirrored_bugs(cases), current_scheme()
        changed, unreadable = [], []
        for bug in bugs:
            mirrored = mirrors.get(bug.id)
            if isinstance(bug, UnreadableBug):
                unreadable.append(bug)
            elif bug.groups:
                self._hidden.add(bug.id)
            elif mirrored and _has_gone_back(bug, mirrored, now):
                reason = "Bugzilla shows an older state than it once did."
                unreadable.append(UnreadableBug(bug.id, reason))
            elif needs_ingest(bug, mirrored, scheme) or (bug.id in cases and mirrored is None):
                changed.append(bug)
        return changed, unreadable

    def _confirm_absences(self) -> None:
        """Request a few missing bugs directly: a truncated reply looks like hidden bugs."""
        for bug_id in sorted(self._unseen - self._were_hidden)[:_ABSENCES_TO_CONFIRM]:
            try:
                self._tracker.bug(bug_id)
            except NotVisibleError:
                continue
            raise TrackerUnavailableError(
                f"Bugzilla's search left out bug {bug_id}, which it does show."
            )

    def _hide_invisible_bugs(self) -> None:
        for bug_id in sorted(self._hidden | self._unseen):
            hide_bug(bug_id)
            _record_skipped([bug_id])

    def _finish(self, began: datetime) -> None:
        self._hide_invisible_bugs()
        self._closed.store_progress()
        status = sync_status_for_update()
        if failure := _error_if_all_skipped(self._seen - self._hidden):
            status.error = self.failure = failure
            return
        status.first_pull_began = status.first_pull_began or began
        status.last_pull_began, status.succeeded_at, status.error = began, clock.now(), ""
        if self._sweep:
            status.swept_at = clock.now()


def store_while_reading(stores: Iterator[StoreBatch]) -> None:
    """Run each store in its own transaction, in order. If a read fails, earlier ones are kept.

    A single background thread does all the reading, so Bugzilla gets one request at a time.
    """
    reader = ThreadPoolExecutor(1, "pull")
    gc.freeze()  # Otherwise the garbage collector rescans the whole heap for every batch.
    try:
        futures = deque(
            reader.submit(_advance, stores, current_app.app_context())
            for _ in range(_PREFETCH_DEPTH)
        )
        while not is_stopping() and (store := futures.popleft().result()):
            futures.append(reader.submit(_advance, stores, current_app.app_context()))
            with transaction():
                store()
    finally:
        gc.unfreeze()
        reader.shutdown(cancel_futures=True)


def _error_if_all_skipped(bug_ids: set[int]) -> str:
    """Return an error message if all of these bugs were skipped, else an empty string."""
    skipped = [bug for bug in skipped_bugs() if bug.bug_id in bug_ids]
    if not bug_ids or len(skipped) < len(bug_ids):
        return ""
    # Every member sees this, so it names no bug: these bugs may be restricted.
    return f"Every bug that it read was skipped ({len(skipped):,}); `triage status` says why."


def _is_due(last: datetime | None, interval: timedelta, now: datetime) -> bool:
    return last is None or now - last >= interval


def _is_in_our_products(bug: Bug | UnreadableBug) -> bool:
    products = {name.casefold() for name in current_settings(BugzillaSettings).products}
    return isinstance(bug, Bug) and (not products or bug.product.casefold() in products)


def _has_gone_back(bug: Bug, mirrored: MirroredBug, now: datetime) -> bool:
    """Return whether Bugzilla went back further than replica lag explains, as after a restore."""
    return bug.last_change_time < mirrored.read_through < now - MAX_REPLICA_LAG


def _store_scheme() -> None:
    record_scheme()
    sync_status_for_update().swept_at = None  # In case this pull does not finish.


def _store_catalog(products: list[Product]) -> None:
    store_catalog(products)
    sync_status_for_update().catalog_at = clock.now()


def _store_changed_bugs(
    read: Sequence[tuple[Bug, Activity | UnreadableBug]], read_at: datetime
) -> None:
    unreadable = [activity for _, activity in read if isinstance(activity, UnreadableBug)]
    snapshots = [(bug, activity) for bug, activity in read if isinstance(activity, Activity)]
    unreadable += _ingest_batch(snapshots, read_at)
    _record_skipped([bug.id for bug, _ in read], unreadable)


def _ingest_batch(snapshots: list[tuple[Bug, Activity]], read_at: datetime) -> list[UnreadableBug]:
    """Ingest the batch or, if that fails, each bug alone. Return the bugs that still fail."""
    try:
        with db.session.begin_nested():
            ingest_snapshots(snapshots, read_at=read_at)
    except Exception as error:
        if is_outage(error):
            raise  # The database is at fault, not a bug.
        if len(snapshots) == 1:
            bug_id = snapshots[0][0].id
            log.exception("Bug %s could not be ingested", bug_id, extra={"bug": bug_id})
            return [UnreadableBug(bug_id, "Perf Triage had an internal error; see its log.")]
    else:
        return []
    return [bug for snapshot in snapshots for bug in _ingest_batch([snapshot], read_at)]


def _record_skipped(read: Collection[int], unreadable: Iterable[UnreadableBug] = ()) -> None:
    """Replace the skip records of the bugs that were `read` with the `unreadable` ones."""
    db.session.execute(sa.delete(SkippedBug).where(SkippedBug.bug_id.in_(read)))
    reasons = {bug.id: bug.reason for bug in unreadable}
    db.session.add_all(SkippedBug(bug_id=key, reason=reason) for key, reason in reasons.items())


def _advance(stores: Iterator[StoreBatch], context: AppContext) -> StoreBatch | None:
    with context:
        return next(stores, None)
