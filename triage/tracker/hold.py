"""Stops all processes' requests to Bugzilla after it has throttled us or rejected the API key."""

import hashlib
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage import clock
from triage.config import current_settings
from triage.db import Base, db, stored_enum, transaction
from triage.outbox.backoff import end_of_pause
from triage.tracker.errors import KeyRejectedError, ThrottledError, TrackerError

# Mozilla's ban lasts an hour, and any request during it starts the hour again.
BAN = timedelta(minutes=65)
PAUSE_ELSEWHERE = timedelta(minutes=5)


class HoldKind(StrEnum):
    THROTTLED = "throttled"
    WRONG_KEY = "wrong_key"


class TrackerHold(Base):
    __tablename__ = "tracker_hold"

    # A hash of the site's URL and, for a wrong key, the key: new settings end the hold.
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[HoldKind] = mapped_column(stored_enum(HoldKind))
    reason: Mapped[str]
    since: Mapped[datetime]
    # None for a wrong key, which does not expire.
    until: Mapped[datetime | None]

    @property
    def advice(self) -> str:
        if self.until is None:
            return "No request goes out until the key is changed, or `triage check` tries it again."
        until = self.until.astimezone(current_settings().app.timezone)
        return f"No request goes out until {until:%Y-%m-%d %H:%M %Z}."

    def as_error(self) -> TrackerError:
        error = KeyRejectedError if self.kind is HoldKind.WRONG_KEY else ThrottledError
        return error(f"{self.reason} {self.advice}")


class KnownSite(Base):
    """What a pull learned about the site, for rules that apply before a request can be made."""

    __tablename__ = "tracker_site"

    url: Mapped[str] = mapped_column(primary_key=True)
    is_mozilla: Mapped[bool]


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


def impose_hold(error: KeyRejectedError | ThrottledError) -> TrackerHold:
    with transaction():
        kind, until = HoldKind.WRONG_KEY, None
        if isinstance(error, ThrottledError):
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
    site = db.session.get(KnownSite, current_settings().bugzilla.url)
    return site.is_mozilla if site else None


def remember_site(*, is_mozilla: bool) -> None:
    if site_is_mozilla() != is_mozilla:
        with transaction():
            db.session.merge(KnownSite(url=current_settings().bugzilla.url, is_mozilla=is_mozilla))


def _end_of_throttling(error: ThrottledError) -> datetime:
    now = clock.now()
    default_pause = PAUSE_ELSEWHERE if site_is_mozilla() is False else BAN
    return end_of_pause(error.retry_after, now) or now + default_pause


def _fingerprint(kind: HoldKind) -> str:
    settings = current_settings().bugzilla
    key = settings.api_key.get_secret_value() if kind is HoldKind.WRONG_KEY else ""
    return hashlib.sha256(f"{kind} {settings.url} {key}".encode()).hexdigest()[:16]
