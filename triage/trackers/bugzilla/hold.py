"""Stops all processes' requests to Bugzilla after it has throttled us or rejected the API key."""

import hashlib
from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox.backoff import parse_retry_after
from triage.core.settings import current_settings
from triage.trackers.bugzilla.errors import KeyRejectedError, TrackerThrottledError
from triage.trackers.bugzilla.models import HoldKind, KnownSite, TrackerHold
from triage.trackers.bugzilla.settings import BugzillaSettings

# Mozilla's ban lasts an hour, and any request during it starts the hour again.
BAN = timedelta(minutes=65)
PAUSE_ELSEWHERE = timedelta(minutes=5)


def current_hold() -> TrackerHold | None:
    """Return the hold that blocks all requests now, if there is one."""
    query = sa.select(TrackerHold).where(
        TrackerHold.fingerprint.in_([_fingerprint(kind) for kind in HoldKind]),
        TrackerHold.until.is_(None) | (TrackerHold.until > clock.now()),
    )
    return db.session.scalar(query.order_by(TrackerHold.kind).limit(1))


def lift_hold(kind: HoldKind | None = None) -> None:
    """Allow requests again. With `kind`, lift only holds of that kind."""
    with transaction():
        query = sa.delete(TrackerHold)
        db.session.execute(query.where(TrackerHold.kind == kind) if kind else query)


def impose_hold(error: KeyRejectedError | TrackerThrottledError) -> TrackerHold:
    with transaction():
        kind, until = HoldKind.WRONG_KEY, None
        if isinstance(error, TrackerThrottledError):
            kind, until = HoldKind.THROTTLED, _end_of_throttling(error)
        hold = db.session.get(TrackerHold, _fingerprint(kind))
        if hold and hold.until and until and hold.until > until:
            return hold  # A late reply must not shorten the hold.
        hold = hold or TrackerHold(fingerprint=_fingerprint(kind), kind=kind)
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


def _fingerprint(kind: HoldKind) -> str:
    settings = current_settings(BugzillaSettings)
    key = settings.api_key.get_secret_value() if kind is HoldKind.WRONG_KEY else ""
    return hashlib.sha256(f"{kind} {settings.url} {key}".encode()).hexdigest()[:16]
