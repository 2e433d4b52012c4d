"""The wire to Bugzilla: python-bugzilla over REST, with the key kept out of errors and logs."""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar
from urllib.parse import quote_plus

import bugzilla
import requests

from triage import wire
from triage.core.outbox.backoff import end_of_pause
from triage.core.settings import PRODUCT_TOKEN
from triage.lib.text import shortened
from triage.trackers.bugzilla import redhat
from triage.trackers.bugzilla.errors import (
    KeyRejectedError,
    NotVisibleError,
    RejectedError,
    ReplyTooLargeError,
    RequestTooLargeError,
    ThrottledError,
    TrackerError,
    UnavailableError,
)
from triage.trackers.bugzilla.settings import BugzillaSettings

# Parsed, a reply takes several times its size in memory. A batch that exceeds this is halved.
MAX_REPLY_BYTES = 20_000_000
# Servers refuse a request line of 8 KiB, which also holds the method and the protocol.
MAX_URL_BYTES = 8000

Reply = dict[str, Any]
T = TypeVar("T")

_KEY_CODES = {300, 301, 306, 410}  # Wrong login, disabled account, wrong key, login needed.
_HIDDEN_BUG_CODES = {101, 102}
_SERVER_FAULT_CODES = {100500, -32000}
# The request that earns Mozilla's ban is told so in these words, under the catch-all code.
_BAN_BEGINS = "You have exceeded the rate limit"
# What the library raises when a reply is not the JSON that it expects.
_MALFORMED_REPLY = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_MOZILLA_VERSION = re.compile(r"\d{8}\.\d+")
_RED_HAT_VERSION = re.compile(r"[\d.]+[.-]rh\d")  # Such as 5.0.4.rh102.
_KEY_IN_URL = re.compile(r"(Bugzilla_api_key=)[^&\s'\"]+")


class Gate(Protocol):
    """An installation's say over its requests."""

    user_agent: str

    def admit(self, *, is_mozilla: bool) -> None:
        """Called before each request. May wait, or raise `TrackerError`."""

    def note(self, error: TrackerError) -> TrackerError:
        """Is told of each failure, and returns the error to raise."""


class Connection:
    """Connects on first use. Whatever Bugzilla does, it raises nothing but `TrackerError`."""

    def __init__(
        self, settings: BugzillaSettings, gate: Gate | None = None, max_bytes: int | None = None
    ) -> None:
        self._settings, self._gate = settings, gate
        self._key = settings.api_key.get_secret_value()
        self._session = _Session(settings.timeout_seconds, max_bytes or MAX_REPLY_BYTES)
        self._library: _Library | None = None
        for name in ("urllib3.connectionpool", "urllib3.connection"):
            logging.getLogger(name).addFilter(_hide_key)
        # Below this level, python-bugzilla logs whole comments and replies.
        logging.getLogger("bugzilla").setLevel(logging.INFO)

    def close(self) -> None:
        self._session.close()

    @property
    def version(self) -> str:
        return self._connected().site_version

    @property
    def is_mozilla(self) -> bool:
        return self._connected().is_mozilla

    @property
    def is_red_hat(self) -> bool:
        return self._connected().is_red_hat

    def get(self, path: str, **query: object) -> Reply:
        library = self._connected()
        return self._call(lambda: library.read(path, query))

    def update(self, bug_id: int, fields: dict[str, Any]) -> Reply:
        library = self._connected()
        request = redhat.as_request(fields) if library.is_red_hat else fields
        return self._call(lambda: library.write(bug_id, request))

    def create(self, fields: dict[str, Any]) -> Reply:
        library = self._connected()
        request = redhat.as_request(fields) if library.is_red_hat else fields
        return self._call(lambda: library.create(request))

    def _connected(self) -> "_Library":
        self._library = self._library or self._call(self._connect)
        return self._library

    def _call(self, request: Callable[[], T]) -> T:
        if self._gate:
            self._gate.admit(is_mozilla=self._library is not None and self._library.is_mozilla)
        try:
            return request()
        except (bugzilla.BugzillaError, OSError, *_MALFORMED_REPLY) as error:
            failure = self._translate(error)
        # Raised out here, or the original, whose URL holds the key, would be chained to it.
        raise self._gate.note(failure) if self._gate else failure

    def _connect(self) -> "_Library":
        user_agent = self._gate.user_agent if self._gate else PRODUCT_TOKEN
        library = _Library(self._settings.url, self._session, user_agent)
        # Stock Bugzilla ignores both headers. The others take one, which keeps keys out of logs.
        if self._key and library.is_mozilla:
            self._session.headers["X-Bugzilla-API-Key"] = self._key
        elif self._key and library.is_red_hat:
            # As a plain header, requests would replace it with a password from ~/.netrc.
            self._session.auth = self._add_bearer_token
        elif self._key:
            self._session.params = {"Bugzilla_api_key": self._key}
        return library

    def _add_bearer_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _translate(self, error: Exception) -> TrackerError:
        if isinstance(error, bugzilla.BugzillaError):
            message = str(error).removesuffix(f" (code={error.code})")
            return _from_code(error.code, self._without_key(message))
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return _from_status(error.response)
        if isinstance(error, _UrlTooLongError):
            return RequestTooLargeError(
                f"The request was not sent: its address is over {MAX_URL_BYTES:,} characters."
            )
        kind = ReplyTooLargeError if isinstance(error, wire.OversizeError) else UnavailableError
        return kind(f"Bugzilla at {self._settings.url} {_describe_failure(error)}.")

    def _without_key(self, text: str) -> str:
        for spelling in filter(None, (self._key, quote_plus(self._key))):
            text = text.replace(spelling, "[key]")
        return shortened(text, 500)


class _Library(bugzilla.Bugzilla):
    """python-bugzilla, with the types that we rely on."""

    user_agent = ""  # In place of the library's property, which cannot be set.
    site_version = ""
    _backend: Any

    def __init__(self, url: str, session: requests.Session, user_agent: str) -> None:
        self.user_agent = user_agent
        # Otherwise it prefers XML-RPC, and adopts any key in ~/.bugzillarc.
        super().__init__(  # type: ignore[no-untyped-call]
            f"{url}/rest", force_rest=True, use_creds=False, requests_session=session
        )

    @property
    def is_mozilla(self) -> bool:
        return bool(_MOZILLA_VERSION.match(self.site_version))

    @property
    def is_red_hat(self) -> bool:
        return bool(_RED_HAT_VERSION.match(self.site_version))

    def read(self, path: str, query: dict[str, object]) -> Reply:
        # Its public readers send a request per bug, or an unfiltered search for an empty list.
        return dict(self._backend._get(path, query))

    def write(self, bug_id: int, fields: dict[str, Any]) -> Reply:
        return dict(self.update_bugs([bug_id], fields))  # type: ignore[no-untyped-call]

    def create(self, fields: dict[str, Any]) -> Reply:
        # Its public `createbug` renames fields, and wraps the reply in an object that fetches.
        return dict(self._backend.bug_create(fields))

    def _set_bz_version(self, version: str) -> None:
        self.site_version = str(version)


class _UrlTooLongError(requests.RequestException):
    pass


class _TurnedAwayError(requests.RequestException):
    pass


class _Session(requests.Session):
    """Bounds the request and its reply, and follows no redirect, which would pass the key on."""

    def __init__(self, timeout: float, max_bytes: int) -> None:
        super().__init__()
        wire.bound(self, timeout=timeout, max_bytes=max_bytes)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if len(request.path_url) > MAX_URL_BYTES:
            raise _UrlTooLongError
        options["allow_redirects"] = False
        response = super().send(request, **options)
        if 300 <= response.status_code < 400:
            raise requests.TooManyRedirects
        # Every refusal by the API itself has a code.
        if response.status_code in (400, 403) and b'"code"' not in response.content:
            raise _TurnedAwayError
        response.encoding = "utf-8"
        return response


def _from_code(code: int | None, message: str) -> TrackerError:
    if message.strip().startswith(_BAN_BEGINS):
        return ThrottledError("Bugzilla says that we have exceeded its rate limit.")
    if code in _KEY_CODES:
        return KeyRejectedError(f"Bugzilla does not accept bugzilla.api_key: {message}")
    if code in _HIDDEN_BUG_CODES:
        return NotVisibleError(message, code)
    if code in _SERVER_FAULT_CODES:
        return UnavailableError(f"Bugzilla met a fault of its own: {message}")
    return RejectedError(f"Bugzilla refused: {message}", code)


def _from_status(response: requests.Response) -> TrackerError:
    status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    if status == 429 or (status == 503 and end_of_pause(retry_after, datetime.now(UTC))):
        return ThrottledError(f"Bugzilla asks us to slow down (HTTP {status}).", retry_after)
    if status in (413, 414):
        return RequestTooLargeError(f"Bugzilla refused the request as too large (HTTP {status}).")
    return UnavailableError(f"Bugzilla answered with HTTP {status}.")


def _describe_failure(error: Exception) -> str:
    """By its type alone, since the text of such an error quotes the URL."""
    descriptions: list[tuple[type[Exception], str]] = [
        (requests.Timeout, "did not answer in time"),
        (requests.exceptions.SSLError, "has a certificate that cannot be verified"),
        (requests.TooManyRedirects, "redirects elsewhere; set bugzilla.url to its final address"),
        (
            _TurnedAwayError,
            "turns us away; our user agent or address may be blocked",
        ),
        (wire.OversizeError, f"sent a reply of over {MAX_REPLY_BYTES // 1_000_000} MB"),
        (OSError, "cannot be reached, or dropped the connection"),
    ]
    unexpected = "answered with something other than its REST API"
    return next((text for kind, text in descriptions if isinstance(error, kind)), unexpected)


def _hide_key(record: logging.LogRecord) -> bool:
    record.msg, record.args = _KEY_IN_URL.sub(r"\1[key]", record.getMessage()), None
    return True
