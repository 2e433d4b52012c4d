"""Rate limits, so that a runaway script cannot slow the pages for everyone.

Each process counts in memory, and shares a caller's count through the database only after each
tenth of their limit. Ordinary page views therefore write nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from ipaddress import IPv6Address, IPv6Network, ip_address
from threading import Lock

from flask import Flask, current_app, request
from flask_login import current_user
from sqlalchemy.exc import DBAPIError
from werkzeug.exceptions import TooManyRequests
from werkzeug.middleware.proxy_fix import ProxyFix

from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.core.web.access import View, current_view, is_for_api, token_owner_id
from triage.core.web.models import add_requests

# Per process and minute. Any further IP addresses share one count.
MAX_CALLERS = 10_000
_REPORTS_PER_LIMIT = 10


def init_rate_limit(app: Flask, settings: AppSettings) -> None:
    app.extensions["triage.request_counter"] = RequestCounter()
    app.before_request(_enforce_limit)
    if proxies := settings.proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=0)  # type: ignore[method-assign]


def exempt_from_rate_limit(view: View) -> View:
    """Exempt a cheap view that must respond however many requests its caller makes."""
    vars(view)["is_unmetered"] = True
    return view


@dataclass
class _Count:
    # All processes' requests as of this one's last report, plus its own since.
    known: int = 0
    unreported: int = 0


class RequestCounter:
    """Counts each caller's requests in the current minute."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._minute: datetime | None = None
        self._counts: dict[str, _Count] = {}

    def has_room_for(self, caller: str) -> bool:
        return caller in self._counts or len(self._counts) < MAX_CALLERS

    def allows(self, caller: str, limit: int, *, across_processes: bool = True) -> bool:
        """Count one request, and return whether it is within the limit."""
        with self._lock:
            if (minute := clock.now().replace(second=0, microsecond=0)) != self._minute:
                self._minute, self._counts = minute, {}
            count = self._counts.setdefault(caller, _Count())
            if count.known >= limit:
                return False
            count.known += 1
            count.unreported += 1
            if not across_processes or count.unreported < limit // _REPORTS_PER_LIMIT:
                return True
            requests, count.unreported = count.unreported, 0
        total = 0
        # If the database takes no writes, serve the page: this process's own count still applies.
        with suppress(DBAPIError):
            total = add_requests(caller, minute, requests)
        with self._lock:
            count.known = max(count.known, total + count.unreported)
        return total <= limit


def request_counter() -> RequestCounter:
    counter: RequestCounter = current_app.extensions["triage.request_counter"]
    return counter


def _enforce_limit() -> None:
    if request.endpoint == "static" or getattr(current_view(), "is_unmetered", False):
        return
    settings, counter = current_settings(AppSettings), request_counter()
    if system_id := token_owner_id():
        who, limit = "A system", settings.api_requests_per_minute
        caller = f"system {system_id}"
    elif not current_user.is_authenticated:
        who, limit = "An IP address that is not signed in", settings.public_requests_per_minute
        network = _network_of(request.remote_addr or "")
        caller = network if counter.has_room_for(network) else "rest"
    elif is_for_api(request):
        who, limit = "A member", settings.api_requests_per_minute
        caller = f"tokens of {current_user.id}"
    else:
        who, limit = "A member", settings.page_requests_per_minute
        caller = f"pages of {current_user.id}"
    if not counter.allows(caller, limit):
        advice = f"{who} may make {limit:,} requests a minute."
        raise TooManyRequests(advice, retry_after=60 - clock.now().second)


def _network_of(text: str) -> str:
    """Return the IP address or, for IPv6, its /64 network, all of which one machine can use."""
    try:
        address = ip_address(text)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
