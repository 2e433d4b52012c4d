"""Downloads a build. The token goes to the first address's origin alone."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import IO
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from triage import wire
from triage.lib.errors import InputError, WorkError
from triage.toolkit.builds import limits
from triage.toolkit.builds.errors import MissingBuildError
from triage.toolkit.builds.sources import TOKEN_VARIABLE, BuildSource

_CHUNK_BYTES = 1 << 16


def download(source: BuildSource, file: IO[bytes]) -> None:
    address = source.place
    with _faults(source), _Session(address) as session:
        for _ in range(limits.MAX_REDIRECTS + 1):
            with session.get(address, stream=True, timeout=limits.TIMEOUT_SECONDS) as reply:
                if not reply.is_redirect:
                    _require_success(reply.status_code, source)
                    _copy(reply, file, source)
                    return
                following = urljoin(address, reply.headers["Location"])
            if urlsplit(following).scheme not in ("https", urlsplit(address).scheme):
                raise WorkError(f"{source} redirects to an address that is not secure.")
            address = following
    raise WorkError(f"{source} redirects more than {limits.MAX_REDIRECTS} times.")


class _Session(requests.Session):
    def __init__(self, first_address: str) -> None:
        super().__init__()
        wire.keep_time(self)
        self._origin = _origin_of(first_address)
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise InputError(f"{TOKEN_VARIABLE} must be one word of ASCII characters.")
        self.headers["Accept-Encoding"] = "identity"
        self.auth = self._sign  # This also keeps it from offering what ~/.netrc holds.

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token and _origin_of(request.url or "") == self._origin:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Left to itself, it would read the body of a redirect without a limit."""


def _origin_of(address: str) -> tuple[str | None, str | None, int]:
    """By the parser that makes the connection."""
    parts = urllib3.util.parse_url(address)
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def _require_success(status: int, source: BuildSource) -> None:
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise MissingBuildError(f"There is no build at {source} (HTTP {status}).")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise WorkError(
            f"{source} was refused (HTTP {status}). Set {TOKEN_VARIABLE} to a token that may"
            " read it."
        )
    if status != HTTPStatus.OK:
        raise WorkError(f"{source} answered with HTTP {status}.")


def _copy(reply: requests.Response, file: IO[bytes], source: BuildSource) -> None:
    refusal = InputError(f"{source} is larger than {limits.MAX_DOWNLOAD_BYTES // 10**6:,} MB.")
    if (reply.raw.length_remaining or 0) > limits.MAX_DOWNLOAD_BYTES:
        raise refusal
    for chunk in reply.iter_content(_CHUNK_BYTES):
        if file.tell() + len(chunk) > limits.MAX_DOWNLOAD_BYTES:
            raise refusal
        file.write(chunk)


@contextmanager
def _faults(source: BuildSource) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise WorkError(f"{source} is, or redirects to, no valid address.") from error
    except requests.exceptions.SSLError as error:
        raise WorkError(f"{source} has no certificate that this machine trusts.") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        causes = (error, error.__context__)
        if any(isinstance(e, requests.Timeout | urllib3.exceptions.TimeoutError) for e in causes):
            raise WorkError(f"{source} did not arrive in time.") from error
        raise WorkError(f"{source} cannot be reached, or dropped the connection.") from error
