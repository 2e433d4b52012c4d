"""The rate limits of Mozilla's site. All clients share one IP address here, and so one count."""

from collections import defaultdict, deque
from datetime import datetime, timedelta

from triage.sandbox.bugzilla.errors import BugzillaError, Code

ANONYMOUS_READS_A_MINUTE = 75
WRONG_KEYS_A_MINUTE = 5
_BAN = timedelta(hours=1)


class RateLimiter:
    def __init__(self) -> None:
        self._recent: defaultdict[str, deque[datetime]] = defaultdict(deque)
        self._banned_until: datetime | None = None

    def count(self, rule: str, max_per_minute: int, now: datetime) -> None:
        """Count a request, and start a ban if it exceeds the limit."""
        recent = self._recent[rule]
        while recent and recent[0] <= now - timedelta(minutes=1):
            recent.popleft()
        recent.append(now)
        if len(recent) > max_per_minute:
            self._banned_until = now + _BAN
            raise BugzillaError(Code.OTHER, "You have exceeded the rate limit.")

    def is_banned(self, now: datetime) -> bool:
        """Return whether a ban is active. A request during a ban restarts it."""
        if self._banned_until is None or now >= self._banned_until:
            return False
        self._banned_until = now + _BAN
        return True
