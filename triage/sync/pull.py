"""Reads what is new in Bugzilla, in batches, and hands it over to be stored."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from triage import clock
from triage.accounts.members import active_members, note_login_problems
from triage.cases.current_scheme import current_scheme
from triage.cases.kinds import State
from triage.cases.models import Case
from triage.cases.scheme_guard import record_scheme, scheme_is_recorded
from triage.config import current_settings
from triage.db import db, is_outage
from triage.sync.absorb import LONGEST_LAG, absorb_all, current_context, hide, is_news
from triage.sync.closed import ClosedWatch
from triage.sync.models import SkippedBug, skipped_bugs, stored_sync_status, sync_status
from triage.tracker.catalog import store_catalog, store_keywords
from triage.tracker.client import IDS_PER_ACTIVITY_READ, Tracker, batched
from triage.tracker.errors import KeyRejectedError, NotVisibleError, RejectedError, UnavailableError
from triage.tracker.mirror import MirroredBug, mirrored_bugs
from triage.tracker.values import Activity, Bug, OddBug, Product

log = logging.getLogger(__name__)

# Mozilla's searches may run on a replica that is up to this far behind.
OVERLAP = timedelta(minutes=5)
CATALOG_INTERVAL = timedelta(hours=1)
# A change of our own rights, or of the settings, moves no bug's time; a full search finds those.
SWEEP_INTERVAL = timedelta(days=1)
_ABSENCES_TO_CONFIRM = 3
# Few enough that a page which wants to write does not notice the wait.
_BUGS_PER_TRANSACTION = 100

# Stores one part of what was read. It makes no request, and needs a transaction.
Store = Callable[[], None]
Progress = Callable[[int], None]


class Pull:
    """One pull. Reading and storing are apart, so that reading need not wait for storing."""

    def __init__(self, tracker: Tracker, *, refresh: bool, sweep: bool, on_read: Progress) -> None:
        status, now = sync_status(), clock.now()
        self._tracker, self._on_read = tracker, on_read
        self._refresh = refresh or _is_due(status.catalog_at, CATALOG_INTERVAL, now)
        self._is_new_scheme = not scheme_is_recorded()
        self._sweep = sweep or self._is_new_scheme or _is_due(status.swept_at, SWEEP_INTERVAL, now)
        self._previous = status.last_pull_began
        self._unseen = self._known_ids()
        self._closed = ClosedWatch(tracker)
        self._hidden: set[int] = set()
        self._seen: set[int] = set()
        # Set at the end of a pull in which Bugzilla answered, but no bug could be taken in.
        self.failure = ""
        self._were_hidden = set(db.session.scalars(sa.select(Case.bug_id).where(~Case.bug.has())))

    def read(self) -> Iterator[Store]:
        """Raises `TrackerError` part way if Bugzilla fails; the next pull then starts alike."""
        began = self._tracker.server_time()
        if self._is_new_scheme:
            yield _store_scheme
        if self._refresh:
            yield partial(_store_catalog, self._tracker.catalog())
            yield partial(store_keywords, self._tracker.keywords())
        yield from self._read_logins()

        products = {"product": list(current_settings().bugzilla.products)}
        since = None if self._sweep or not self._previous else self._previous - OVERLAP
        if since:
            self._unseen |= self._closed.suspects(since)
        for filters in current_scheme().searches:
            for page in self._tracker.search({**filters, **products}, changed_since=since):
                yield from self._read_page(page, began)
        # No search for tags reports a bug that lost its tag, was resolved or became restricted.
        for page in self._tracker.bugs(sorted(self._unseen)):
            yield from self._read_page(page, began)
        self._confirm_absences()
        yield partial(self._finish, began)

    def read_these(self, ids: Sequence[int]) -> Iterator[Store]:
        """These bugs alone. The polls' own record stays as it is, so they miss nothing by it."""
        # So soon after a change, a replica may show part of it; the next poll reads it again.
        began = self._tracker.server_time() - OVERLAP
        cases = set(db.session.scalars(sa.select(Case.bug_id).where(Case.bug_id.in_(ids))))
        self._unseen = set(cases)
        yield from self._read_logins()
        for page in self._tracker.bugs(ids):
            ours = [bug for bug in page if bug.id in cases or _is_in_our_products(bug)]
            yield from self._read_page(ours, began)
        self._confirm_absences()
        yield self._hide_the_invisible

    def _known_ids(self) -> set[int]:
        known = sa.select(Case.bug_id)
        if not self._sweep:
            is_behind = Case.bug.has(MirroredBug.is_behind)
            known = known.where((Case.state != State.CLOSED) | is_behind)
        return set(db.session.scalars(known.union(sa.select(SkippedBug.bug_id))))

    def _read_logins(self) -> Iterator[Store]:
        members = active_members()
        logins = sorted(m.login for m in members if self._refresh or m.login_problem is None)
        if self._refresh and current_settings().bugzilla.has_key:
            # One unknown login fails a whole batch, so leave out those that are still no good.
            bad = [member.login for member in members if member.login_problem]
            logins = sorted(set(logins) - set(bad) | self._tracker.usable_logins(bad))
        try:
            yield partial(note_login_problems, logins, self._tracker.accounts(logins))
        except (KeyRejectedError, RejectedError):
            if current_settings().bugzilla.has_key:
                raise  # Without a key, a site may well keep its accounts to itself.

    def _read_page(self, page: Sequence[Bug | OddBug], began: datetime) -> Iterator[Store]:
        self._seen |= {bug.id for bug in page}
        self._unseen -= {bug.id for bug in page}
        changed, odd = self._sift(page, began)
        unchanged = {bug.id for bug in page} - {bug.id for bug in changed}
        if unchanged:
            yield partial(_note_skipped, unchanged, odd)
        self._on_read(len(unchanged))
        for bugs in batched(changed, IDS_PER_ACTIVITY_READ):
            activities = self._tracker.activity([bug.id for bug in bugs])
            for some in batched(bugs, _BUGS_PER_TRANSACTION):
                yield partial(_store_news, [(bug, activities[bug.id]) for bug in some], began)
            self._on_read(len(bugs))

    def _sift(self, bugs: Sequence[Bug | OddBug], now: datetime) -> tuple[list[Bug], list[OddBug]]:
        """Return the bugs with news and the odd ones, and note the restricted ones."""
        ids = [bug.id for bug in bugs]
        cases = set(db.session.scalars(sa.select(Case.bug_id).where(Case.bug_id.in_(ids))))
        mirrors, scheme = mirrored_bugs(cases), current_scheme()
        changed, odd = [], []
        for bug in bugs:
            mirrored = mirrors.get(bug.id)
            if isinstance(bug, OddBug):
                odd.append(bug)
            elif bug.groups:
                self._hidden.add(bug.id)
            elif mirrored and _has_gone_back(bug, mirrored, now):
                odd.append(OddBug(bug.id, "Bugzilla shows an older state than it once did."))
            elif is_news(bug, mirrored, scheme) or (bug.id in cases and mirrored is None):
                changed.append(bug)
        return changed, odd

    def _confirm_absences(self) -> None:
        """A reply that was cut short looks just like bugs that became invisible, so ask."""
        for bug_id in sorted(self._unseen - self._were_hidden)[:_ABSENCES_TO_CONFIRM]:
            try:
                self._tracker.bug(bug_id)
            except NotVisibleError:
                continue
            raise UnavailableError(f"Bugzilla's search left out bug {bug_id}, which it does show.")

    def _hide_the_invisible(self) -> None:
        for bug_id in sorted(self._hidden | self._unseen):
            hide(bug_id)
            _note_skipped([bug_id])

    def _finish(self, began: datetime) -> None:
        self._hide_the_invisible()
        self._closed.store_progress()
        status = stored_sync_status()
        if failure := _all_skipped(self._seen - self._hidden):
            status.error = self.failure = failure
            return
        status.first_pull_began = status.first_pull_began or began
        status.last_pull_began, status.succeeded_at, status.error = began, clock.now(), ""
        if self._sweep:
            status.swept_at = clock.now()


def _all_skipped(bug_ids: set[int]) -> str:
    """The error of a pull that read these bugs and skipped each; else empty."""
    skipped = [bug for bug in skipped_bugs() if bug.bug_id in bug_ids]
    if not bug_ids or len(skipped) < len(bug_ids):
        return ""
    # Every member sees this, so it names no bug: we cannot tell whether these are restricted.
    return f"Every bug that it read was skipped ({len(skipped):,}); `triage status` says why."


def _is_due(last: datetime | None, interval: timedelta, now: datetime) -> bool:
    return last is None or now - last >= interval


def _is_in_our_products(bug: Bug | OddBug) -> bool:
    products = {name.casefold() for name in current_settings().bugzilla.products}
    return isinstance(bug, Bug) and (not products or bug.product.casefold() in products)


def _has_gone_back(bug: Bug, mirrored: MirroredBug, now: datetime) -> bool:
    """For longer than a replica lags, as after a restore from a backup."""
    return bug.last_change_time < mirrored.read_through < now - LONGEST_LAG


def _store_scheme() -> None:
    record_scheme()
    stored_sync_status().swept_at = None  # In case this pull does not get to its end.


def _store_catalog(products: list[Product]) -> None:
    store_catalog(products)
    stored_sync_status().catalog_at = clock.now()


def _store_news(read: list[tuple[Bug, Activity | OddBug]], read_at: datetime) -> None:
    odd = [activity for _, activity in read if isinstance(activity, OddBug)]
    readings = [(bug, activity) for bug, activity in read if isinstance(activity, Activity)]
    odd += _absorb_what_can_be(readings, read_at)
    _note_skipped([bug.id for bug, _ in read], odd)


def _absorb_what_can_be(readings: list[tuple[Bug, Activity]], read_at: datetime) -> list[OddBug]:
    """All at once or, if that fails, one by one. Return those that cannot be taken in."""
    try:
        with db.session.begin_nested():
            absorb_all(readings, current_context(), read_at=read_at)
    except Exception as error:
        if is_outage(error):
            raise  # The database is at fault, not a bug.
        if len(readings) == 1:
            bug_id = readings[0][0].id
            log.exception("Bug %s could not be taken in", bug_id, extra={"bug": bug_id})
            return [OddBug(bug_id, "Perf Triage met a fault of its own; see its log.")]
    else:
        return []
    return [odd for reading in readings for odd in _absorb_what_can_be([reading], read_at)]


def _note_skipped(read: Collection[int], odd: Iterable[OddBug] = ()) -> None:
    """Of the bugs that were `read`, the `odd` ones alone are to be tried again."""
    db.session.execute(sa.delete(SkippedBug).where(SkippedBug.bug_id.in_(read)))
    reasons = {bug.id: bug.reason for bug in odd}
    db.session.add_all(SkippedBug(bug_id=key, reason=reason) for key, reason in reasons.items())
