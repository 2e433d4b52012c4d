"""Retry delays: exponential back-off with jitter, and the `Retry-After` header."""

import random
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

FIRST_BACK_OFF, LONGEST_BACK_OFF = timedelta(seconds=30), timedelta(minutes=30)
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(hours=1)


def backoff_delay(failures: int) -> timedelta:
    """Return a delay that doubles with each failure, less up to half of it as random jitter."""
    doublings = min(max(failures - 1, 0), 16)
    full = min(FIRST_BACK_OFF * (1 << doublings), LONGEST_BACK_OFF)
    return full * random.uniform(0.5, 1)  # noqa: S311


def parse_retry_after(retry_after: str, now: datetime) -> datetime | None:
    """Return the time that a `Retry-After` header gives in seconds or as a date, or None."""
    try:
        if retry_after.strip().isdigit():
            pause = timedelta(seconds=min(int(retry_after), LONGEST_PAUSE.total_seconds()))
        else:
            date = parsedate_to_datetime(retry_after)
            pause = date.replace(tzinfo=date.tzinfo or UTC) - now
    except (ValueError, OverflowError):
        return None
    return now + min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
