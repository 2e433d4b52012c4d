"""Fetches shared profiles. Every address is built from settings, and each hop is checked."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import IO, Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from triage import wire
from triage.core.settings import AppSettings, current_settings
from triage.evidence.profiles import pieces
from triage.evidence.profiles.links import target_of
from triage.evidence.settings import ProfilesSettings
from triage.lib.errors import InputError, WorkError
from triage.lib.stopping import is_stopping
from triage.lib.text import shortened

MAX_REDIRECTS = 5
_MAX_EXPANSION_BYTES = 100_000
_CHUNK_BYTES = 1 << 16
_EXPANDER_TYPE = "application/vnd.firefox-profiler+json;version=1.0"


def download(link: str, file: IO[bytes]) -> str:
    """Return the profile's token. After a `WorkError`, a later try may do better."""
    target = target_of(link)
    token = target_of(_expanded(target.short)).token if target.short else target.token
    if not token:
        raise InputError(
            "This link leads outside the Firefox Profiler's store, so it is not downloaded; "
            "upload the file instead."
        )
    settings = current_settings(ProfilesSettings)
    # As it is stored, gzipped: the child process unpacks it, under its limits.
    with _reply("GET", f"{settings.store_url}/{token}", {"Accept-Encoding": "gzip"}) as reply:
        _copy(reply, file, settings.max_bytes, pieces.too_large())
    return token


def _expanded(short: str) -> str:
    address, body = current_settings(ProfilesSettings).expand_url, io.BytesIO()
    senseless = InputError("The short link could not be expanded.")
    headers = {"Accept": _EXPANDER_TYPE, "Accept-Encoding": "identity"}
    with _reply("POST", address, headers, {"shortUrl": short}) as reply:
        _copy(reply, body, _MAX_EXPANSION_BYTES, senseless)
    try:
        return str(json.loads(body.getvalue())["longUrl"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise senseless from None


class _Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        wire.keep_time(self)
        self.headers["User-Agent"] = current_settings(AppSettings).user_agent
        self.auth = lambda request: request  # Or it would offer what ~/.netrc holds.

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Left to itself, it would read the body of a redirect without a limit."""

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        # Here the address is spelt as it will be used.
        _require_allowed(request.url or "")
        return super().send(request, **options)


@contextmanager
def _reply(
    method: str, address: str, headers: dict[str, str], body: object = None
) -> Iterator[requests.Response]:
    timeout = current_settings(ProfilesSettings).timeout_seconds
    with _Session() as session:
        for _ in range(MAX_REDIRECTS + 1):
            with (
                _faults(host := urlsplit(address).hostname),
                session.request(
                    method, address, headers=headers, json=body, stream=True, timeout=timeout
                ) as reply,
            ):
                if not reply.is_redirect:
                    _require_success(reply.status_code, host)
                    yield reply
                    return
                following = urljoin(address, reply.headers["Location"])
                if urlsplit(following).scheme not in ("https", urlsplit(address).scheme):
                    raise InputError(f"{host} redirects to an address that is not secure.")
                address = following
    raise InputError(f"The download was redirected more than {MAX_REDIRECTS} times.")


def _require_allowed(address: str) -> None:
    parts = urlsplit(address)
    place = parts.netloc.lower()
    host = place.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if not {host, f"{host}:{port}"} & set(current_settings(ProfilesSettings).allowed_hosts):
        name = shortened(place.rpartition("@")[2], 100)
        raise InputError(f"It would come from {name}, which is not in profiles.allowed_hosts.")


def _require_success(status: int, host: str | None) -> None:
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500:
        raise WorkError(f"{host} answered with HTTP {status}.")
    if status != HTTPStatus.OK:
        raise InputError(f"{host} does not have it (HTTP {status}); it may have been deleted.")


@contextmanager
def _faults(host: str | None) -> Iterator[None]:
    try:
        yield
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise WorkError(f"{host} did not answer in time.") from error
    except ValueError as error:
        raise InputError("The download was redirected to something that is no address.") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise WorkError(f"{host} cannot be reached, or dropped the connection.") from error


def _copy(reply: requests.Response, file: IO[bytes], limit: int, refusal: InputError) -> None:
    if (reply.raw.length_remaining or 0) > limit:
        raise refusal
    for chunk in reply.raw.stream(_CHUNK_BYTES, decode_content=False):
        if is_stopping():
            raise WorkError("The service stopped during the download.")
        if file.tell() + len(chunk) > limit:
            raise refusal
        file.write(chunk)
