"""Stops all processes' requests to Bugzilla after it has throttled us or rejected the API key."""

import hashlib
from collections import deque
from datetime import datetime, timedelta

import sqlalchemy as sa
from flask import current_app

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox.backoff import parse_retry_after
from triage.core.settings import AppSettings, current_settings
from triage.trackers.bugzilla.errors import KeyRejectedError, TrackerError, TrackerThrottledError
from triage.trackers.bugzilla.models import HoldKind, KnownSite, TrackerHold
from triage.trackers.bugzilla.settings import BugzillaSettings

# Mozilla's ban lasts an hour, and any request during it starts the hour again.
BAN = timedelta(minutes=65)
PAUSE_ELSEWHERE = timedelta(minutes=5)

# Mozilla's site bans an IP address for more than 75.
ANONYMOUS_READS_A_MINUTE = 50

# Built once, as it runs before every request.
_CURRENT_HOLD = (
    sa.select(TrackerHold)
    .where(
        TrackerHold.fingerprint.in_(sa.bindparam("fingerprints", expanding=True)),
        TrackerHold.until.is_(None) | (TrackerHold.until > sa.bindparam("now")),
    )
    .order_by(TrackerHold.kind)
    .limit(1)
)


def current_hold(settings: BugzillaSettings | None = None) -> TrackerHold | None:
    """Return the hold that blocks all requests now, if there is one."""
    settings = settings or current_settings(BugzillaSettings)
    fingerprints = [_fingerprint(kind, settings) for kind in HoldKind]
    return db.session.scalar(_CURRENT_HOLD, {"fingerprints": fingerprints, "now": clock.now()})


def was_key_rejected_since(moment: datetime) -> bool:
    """Return whether any key was, including one that has been replaced."""
    is_rejection = (TrackerHold.kind == HoldKind.WRONG_KEY) & (TrackerHold.since >= moment)
    return bool(db.session.scalar(sa.select(sa.exists().where(is_rejection))))


def lift_hold(kind: HoldKind | None = None) -> None:
    """Allow requests again. With `kind`, lift only holds of that kind."""
    with transaction():
        query = sa.delete(TrackerHold)
        db.session.execute(query.where(TrackerHold.kind == kind) if kind else query)


def impose_hold(
    error: KeyRejectedError | TrackerThrottledError, settings: BugzillaSettings
) -> TrackerHold:
    with transaction():
        kind, until = HoldKind.WRONG_KEY, None
        if isinstance(error, TrackerThrottledError):
            kind, until = HoldKind.THROTTLED, _end_of_throttling(error)
        hold = db.session.get(TrackerHold, fingerprint := _fingerprint(kind, settings))
        if hold and hold.until and until and hold.until > until:
            return hold  # A late reply must not shorten the hold.
        hold = hold or TrackerHold(fingerprint=fingerprint, kind=kind)
        hold.reason, hold.since, hold.until = str(error), clock.now(), until
        db.session.add(hold)
    return hold


def site_is_mozilla() -> bool | None:
    """Return whether the site is Mozilla's, or None until a pull has reached it."""
    site = db.session.get(KnownSite, current_settings(BugzillaSettings).url)
    return site.is_mozilla if site else None


def remember_site(*, is_mozilla: bool) -> None:
    if site_is_mozilla() != is_mozilla:
        with transaction():
            db.session.merge(
                KnownSite(url=current_settings(BugzillaSettings).url, is_mozilla=is_mozilla)
            )


def _end_of_throttling(error: TrackerThrottledError) -> datetime:
    now = clock.now()
    default_pause = PAUSE_ELSEWHERE if site_is_mozilla() is False else BAN
    return parse_retry_after(error.retry_after, now) or now + default_pause


def _fingerprint(kind: HoldKind, settings: BugzillaSettings) -> str:
    key = settings.api_key.get_secret_value() if kind is HoldKind.WRONG_KEY else ""
    return hashlib.sha256(f"{kind} {settings.url} {key}".encode()).hexdigest()[:16]


class StoredGate:
    """Admits requests. It uses its own app context, to see what other processes just stored."""

    def __init__(self, settings: BugzillaSettings) -> None:
        self.user_agent = current_settings(AppSettings).user_agent
        # A run keeps its key, whose rejection must not hold back one that has replaced it since.
        self._settings = settings
        self._context = current_app.app_context
        self._anonymous_reads: deque[datetime] = deque(maxlen=ANONYMOUS_READS_A_MINUTE)

    def admit(self, *, is_mozilla: bool) -> None:
        """Call it before each request. It may wait, or raise `TrackerError`."""
        with self._context():
            if is_mozilla and not self._settings.has_key:
                self._wait_for_rate_limit()
            if hold := current_hold(self._settings):
                raise hold.as_error()

    def note(self, error: TrackerError) -> TrackerError:
        """Call it after each failure, and raise the error that it returns."""
        # Without a key, "log in first" applies only to that one request.
        if isinstance(error, TrackerThrottledError) or (
            isinstance(error, KeyRejectedError) and self._settings.has_key
        ):
            with self._context():
                return impose_hold(error, self._settings).as_error()
        return error

    def _wait_for_rate_limit(self) -> None:
        reads = self._anonymous_reads
        if len(reads) == reads.maxlen:
            clock.sleep_until(min(reads[0], clock.now()) + timedelta(minutes=1))
        reads.append(clock.now())
