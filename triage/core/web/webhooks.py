"""What the webhook endpoints share: a limit on events, and plain text replies."""

from datetime import datetime
from threading import Lock

from flask import Response, current_app

from triage.core import clock

EVENTS_A_MINUTE = 1200


class _Allowance:
    """For each minute of the clock, in this process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._minute: datetime | None = None
        self._used = 0

    def take(self) -> bool:
        with self._lock:
            if (minute := clock.now().replace(second=0, microsecond=0)) != self._minute:
                self._minute, self._used = minute, 0
            self._used += 1
            return self._used <= EVENTS_A_MINUTE


def plain_reply(status: int, text: str) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")


def is_within_event_limit() -> bool:
    """Count one event. All webhooks share the limit."""
    allowance: _Allowance = current_app.extensions.setdefault("triage.hooks", _Allowance())
    return allowance.take()
