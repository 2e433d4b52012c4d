"""Checks each Bugzilla request against the stored hold and the rate limit for anonymous reads."""

from collections import deque
from datetime import datetime, timedelta

from flask import current_app

from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.trackers.bugzilla.errors import KeyRejectedError, TrackerError, TrackerThrottledError
from triage.trackers.bugzilla.hold import current_hold, impose_hold
from triage.trackers.bugzilla.settings import BugzillaSettings

# Mozilla's site bans an IP address for more than 75.
ANONYMOUS_READS_A_MINUTE = 50


class StoredGate:
    """Admits requests. It uses its own app context, to see what other processes just stored."""

    def __init__(self) -> None:
        self.user_agent = current_settings(AppSettings).user_agent
        self._has_key = current_settings(BugzillaSettings).has_key
        self._context = current_app.app_context
        self._anonymous_reads: deque[datetime] = deque(maxlen=ANONYMOUS_READS_A_MINUTE)

    def admit(self, *, is_mozilla: bool) -> None:
        with self._context():
            if is_mozilla and not self._has_key:
                self._wait_for_rate_limit()
            if hold := current_hold():
                raise hold.as_error()

    def note(self, error: TrackerError) -> TrackerError:
        # Without a key, "log in first" applies only to that one request.
        if isinstance(error, TrackerThrottledError) or (
            isinstance(error, KeyRejectedError) and self._has_key
        ):
            with self._context():
                return impose_hold(error).as_error()
        return error

    def _wait_for_rate_limit(self) -> None:
        reads = self._anonymous_reads
        if len(reads) == reads.maxlen:
            clock.sleep_until(min(reads[0], clock.now()) + timedelta(minutes=1))
        reads.append(clock.now())
