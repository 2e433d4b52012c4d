"""Uploads a file to the service. It tries again freely, since a repeat is stored once."""

import gzip
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import sleep
from typing import Any

import requests

from triage import wire
from triage.lib.errors import InputError, WorkError
from triage.lib.text import shortened

_TIMEOUT_SECONDS = 120
_MAX_REPLY_BYTES = 1_000_000
_SECONDS_BETWEEN_TRIES = (1, 4, 15)
_LONGEST_WAIT_SECONDS = 60
_PASSING = (429, 502, 503, 504)
_GZIP = b"\x1f\x8b"


class _PassingError(WorkError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        asked = int(retry_after[:9]) if retry_after.isdecimal() else 0
        self.seconds = min(asked, _LONGEST_WAIT_SECONDS)


def send_file(
    content: bytes,
    server: str,
    path: str,
    token: str,
    query: Mapping[str, str],
    warn: Callable[[str], None],
) -> dict[str, Any]:
    """Return the server's record of it. A refusal of the file is an `InputError`."""
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token holds a character that no token has; copy it again.")
    if not content.startswith(_GZIP):
        content = min(content, gzip.compress(content, compresslevel=3), key=len)
    for seconds in _SECONDS_BETWEEN_TRIES:
        try:
            return _post(content, server, path, token, query)
        except _PassingError as error:
            warn(f"{error} Trying again.")
            sleep(max(seconds, error.seconds))
    return _post(content, server, path, token, query)


def _post(
    content: bytes, server: str, path: str, token: str, query: Mapping[str, str]
) -> dict[str, Any]:
    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    try:
        with requests.Session() as session:
            wire.bound(session, timeout=_TIMEOUT_SECONDS, max_bytes=_MAX_REPLY_BYTES)
            response = session.post(
                f"{server}/api/v1/{path}",
                params=query,
                data=content,
                headers={"Content-Type": "application/octet-stream"},
                auth=sign,  # A plain header would give way to ~/.netrc.
                allow_redirects=False,
            )
    except requests.exceptions.SSLError:
        raise WorkError(f"The certificate of {server} cannot be verified.") from None
    except requests.RequestException:
        raise _PassingError(f"{server} cannot be reached, or did not answer in time.") from None
    return _record_in(response, server)


def _record_in(response: requests.Response, server: str) -> dict[str, Any]:
    status, body = response.status_code, {}
    with suppress(ValueError, TypeError, RecursionError):
        body = dict(response.json())
    if status == 200 and {"id", "address"} <= body.keys():
        return body
    said = shortened(str(body.get("message", "")), 1000)
    if status in _PASSING:
        retry_after = response.headers.get("Retry-After", "")
        raise _PassingError(said or f"{server} answered with HTTP {status}.", retry_after)
    if status == 401:
        raise WorkError(f"{server} does not accept the token; it may have been replaced.")
    if status in (403, 413, 422):
        raise InputError(said or f"{server} refused the file with HTTP {status}.")
    advice = said if status == 500 else "Is --server the address of Perf Triage's pages?"
    raise WorkError(f"{server} answered with HTTP {status}. {advice}".rstrip())
