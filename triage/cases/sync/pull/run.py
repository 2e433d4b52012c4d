"""Reads changed bugs from Bugzilla in batches, and yields the functions that store them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from triage.cases.enums import State
from triage.cases.locks import ALL_CASES
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme, record_scheme, scheme_is_recorded
from triage.cases.sync.models import (
    STATUS_LOCK,
    SkippedBug,
    skipped_bugs,
    sync_status,
    sync_status_for_update,
)
from triage.cases.sync.pull.batches import (
    BUGS_PER_TRANSACTION,
    StoreBatch,
    hide_bugs,
    in_background,
    record_skipped,
    store_changed_bugs,
)
from triage.cases.sync.pull.closed_cases import next_closed_cases
from triage.cases.sync.pull.ingest import MAX_REPLICA_LAG, needs_ingest
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.queries import is_among
from triage.core.settings import current_settings
from triage.lib.sequences import batched
from triage.people.accounts.members import active_members, update_login_problems
from triage.trackers.bugzilla.catalog import store_catalog, store_keywords
from triage.trackers.bugzilla.client import (
    IDS_PER_ACTIVITY_READ,
    LONG_PAGE_SIZE,
    PAGE_SIZE,
    SHORT_PAGE_SIZE,
    Tracker,
)
from triage.trackers.bugzilla.errors import (
    KeyRejectedError,
    NotVisibleError,
    TrackerRejectedError,
    TrackerUnavailableError,
)
from triage.trackers.bugzilla.mirror import mirrored_bugs, unchanged_ids
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import Account, Bug, Product, UnreadableBug

# Mozilla's searches may run on a replica that is up to this far behind.
OVERLAP = timedelta(minutes=5)
CATALOG_INTERVAL = timedelta(hours=1)
# A change of our permissions or settings updates no bug's timestamp; only a full search sees it.
SWEEP_INTERVAL = timedelta(days=1)
_ABSENCES_TO_CONFIRM = 3
# With more open cases than this, listing all marked bugs takes fewer requests than reading by id.
MOST_READ_BY_ID = PAGE_SIZE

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
        self._closed = [] if self._sweep else next_closed_cases(status.closed_checked_through)
        self._were_skipped = set(db.session.scalars(sa.select(SkippedBug.bug_id)))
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
            yield partial(_store_keywords, self._tracker.keywords())
        yield from self._read_logins()

        since = None if self._sweep or not self._previous else self._previous - OVERLAP
        # A search for tags misses bugs that lost their tag, were resolved or became restricted.
        if since and len(self._unseen) <= MOST_READ_BY_ID:
            yield from self._read_unseen(since, began)
            yield from self._read_marked(since, began)
        else:
            yield from self._read_marked(None, began)
            yield from self._read_unseen(since, began)
        self._confirm_absences()
        yield partial(self._finish, began)

    def read_by_ids(self, ids: Sequence[int]) -> Iterator[StoreBatch]:
        """Read only these bugs. The poll position is not moved, so polls miss nothing."""
        # So soon after a change, a replica may show part of it; the next poll reads it again.
        began = self._tracker.server_time() - OVERLAP
        cases = _cases_among(ids)
        self._unseen = set(cases)
        yield from self._read_logins()
        for page in self._tracker.bugs(ids):
            relevant = [bug for bug in page if bug.id in cases or _is_in_our_products(bug)]
            yield from self._read_page(relevant, began)
        self._confirm_absences()
        yield partial(hide_bugs, self._hidden | self._unseen)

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
        if not logins:
            return  # Storing them runs alone, so every other writer would wait.
        try:
            yield partial(_store_logins, logins, self._tracker.accounts(logins))
        except (KeyRejectedError, TrackerRejectedError):
            if current_settings(BugzillaSettings).has_key:
                raise  # Without a key, a site may refuse to list accounts.

    def _read_marked(self, since: datetime | None, began: datetime) -> Iterator[StoreBatch]:
        """Read the open bugs that the scheme marks: those changed since then, or all."""
        products = {"product": list(current_settings(BugzillaSettings).products)}
        size = LONG_PAGE_SIZE if len(self._unseen) > MOST_READ_BY_ID else SHORT_PAGE_SIZE
        for filters in current_scheme().searches:
            query = {**filters, **products}
            for page in self._tracker.search(query, changed_since=since, page_size=size):
                yield from self._read_page(page, began)

    def _read_unseen(self, since: datetime | None, began: datetime) -> Iterator[StoreBatch]:
        """Read the known bugs that no search has listed, and the closed cases that changed."""
        self._unseen |= set(self._closed) - self._seen
        ids = sorted(self._unseen)
        # Restricting a bug, lifting that, or hiding a comment updates the bug's timestamp.
        pages = (
            self._tracker.bugs_and_changes(ids, since)
            if since and self._closed
            else self._tracker.bugs(ids)
        )
        for page in pages:
            known = self._unseen | _cases_among([bug.id for bug in page])
            yield from self._read_page([bug for bug in page if bug.id in known], began)

    def _read_page(
        self, page: Sequence[Bug | UnreadableBug], began: datetime
    ) -> Iterator[StoreBatch]:
        page = [bug for bug in page if bug.id not in self._seen]
        ids = {bug.id for bug in page}
        self._seen |= ids
        self._unseen -= ids
        changed, unreadable = self._split(page, began)
        retried = (ids & self._were_skipped) - {bug.id for bug in changed}
        if retried or unreadable:
            yield partial(record_skipped, retried | {bug.id for bug in unreadable}, unreadable)
        self._on_read(len(page) - len(changed))
        for bugs in batched(changed, IDS_PER_ACTIVITY_READ):
            # Parsed while this thread waits for the next reply.
            activities = in_background(self._tracker.download_activity([bug.id for bug in bugs]))
            for batch in batched(bugs, BUGS_PER_TRANSACTION):
                yield partial(store_changed_bugs, batch, activities, began)
            self._on_read(len(bugs))

    def _split(
        self, page: Sequence[Bug | UnreadableBug], now: datetime
    ) -> tuple[list[Bug], list[UnreadableBug]]:
        """Return the changed bugs and the unreadable ones, and remember the restricted ones."""
        unchanged = unchanged_ids([bug for bug in page if isinstance(bug, Bug)])
        bugs = [bug for bug in page if bug.id not in unchanged]
        cases = _cases_among([bug.id for bug in bugs])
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

    @transaction(ALL_CASES, STATUS_LOCK)
    def _finish(self, began: datetime) -> None:
        hide_bugs(self._hidden | self._unseen)
        status = sync_status_for_update()
        if self._closed:
            status.closed_checked_through = self._closed[-1]
        if failure := _error_if_all_skipped(self._seen - self._hidden):
            status.error = self.failure = failure
            return
        status.first_pull_began = status.first_pull_began or began
        status.last_pull_began, status.succeeded_at, status.error = began, clock.now(), ""
        if self._sweep:
            status.swept_at = clock.now()


def _cases_among(ids: Sequence[int]) -> set[int]:
    return set(db.session.scalars(sa.select(Case.bug_id).where(is_among(Case.bug_id, ids))))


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


@transaction()
def _store_scheme() -> None:
    record_scheme()
    sync_status_for_update().swept_at = None  # In case this pull does not finish.


@transaction()
def _store_logins(asked: list[str], accounts: dict[str, Account]) -> None:
    update_login_problems(asked, accounts)


@transaction()
def _store_keywords(names: Iterable[str]) -> None:
    store_keywords(names)


@transaction()
def _store_catalog(products: list[Product]) -> None:
    store_catalog(products)
    sync_status_for_update().catalog_at = clock.now()
