"""Keeps a script that runs wild from slowing the pages for everyone.

Each process counts in memory, and tells the others through the database only when a caller has
used another tenth of their limit. So people's page views write nothing.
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
from triage.core.web.access import View, is_for_api, token_owner_id
from triage.core.web.models import add_requests

# In one process and minute. Any further addresses are counted as one.
MAX_ADDRESSES = 10_000
_REPORTS_PER_LIMIT = 10


def init_rate_limit(app: Flask, settings: AppSettings) -> None:
    app.before_request(_RateLimit().enforce)
    if proxies := settings.proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=0)  # type: ignore[method-assign]


def unmetered(view: View) -> View:
    """For a cheap view that must answer however busy its caller's address is."""
    vars(view)["is_unmetered"] = True
    return view


@dataclass
class _Tally:
    # All processes' requests as of our last report, and ours since.
    known: int = 0
    unreported: int = 0


class _RateLimit:
    def __init__(self) -> None:
        self._lock = Lock()
        self._minute: datetime | None = None
        self._tallies: dict[str, _Tally] = {}

    def enforce(self) -> None:
        view = current_app.view_functions.get(request.endpoint or "")
        if request.endpoint == "static" or getattr(view, "is_unmetered", False):
            return
        settings, now = current_settings(AppSettings), clock.now()
        if system_id := token_owner_id():
            who, limit = "A system", settings.api_requests_per_minute
            caller = f"system {system_id}"
        elif not current_user.is_authenticated:
            who, limit = "An address that is not signed in", settings.public_requests_per_minute
            caller = self._stranger()
        elif is_for_api(request):
            who, limit = "A member", settings.api_requests_per_minute
            caller = f"tokens of {current_user.id}"
        else:
            who, limit = "A member", settings.page_requests_per_minute
            caller = f"pages of {current_user.id}"
        if not self._admits(caller, limit, now.replace(second=0, microsecond=0)):
            advice = f"{who} may make {limit:,} requests a minute."
            raise TooManyRequests(advice, retry_after=60 - now.second)

    def _stranger(self) -> str:
        network = _network_of(request.remote_addr or "")
        return network if network in self._tallies or len(self._tallies) < MAX_ADDRESSES else "rest"

    def _admits(self, caller: str, limit: int, minute: datetime) -> bool:
        with self._lock:
            if minute != self._minute:
                self._minute, self._tallies = minute, {}
            tally = self._tallies.setdefault(caller, _Tally())
            if tally.known >= limit:
                return False
            tally.known += 1
            tally.unreported += 1
            if tally.unreported < limit // _REPORTS_PER_LIMIT:
                return True
            requests, tally.unreported = tally.unreported, 0
        total = 0
        # A database that takes no writes is no reason to refuse a page; our own count still holds.
        with suppress(DBAPIError):
            total = add_requests(caller, minute, requests)
        with self._lock:
            tally.known = max(tally.known, total + tally.unreported)
        return total <= limit


def _network_of(text: str) -> str:
    """With IPv6, one machine has a whole /64 to choose from."""
    try:
        address = ip_address(text)
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
