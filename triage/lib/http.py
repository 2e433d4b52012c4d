"""The HTTP client for all outgoing requests, with a deadline and a size limit on each response.

A socket's timeout restarts with every byte, so by itself it never ends a response that trickles.
"""

import http.client
import io
import logging
import math
import re
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

# The deadline for a whole response, as a multiple of the socket's timeout.
TIMEOUTS_PER_REPLY = 3
# Reading a streamed body can raise urllib3's errors too. Their text may quote a secret URL.
ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)

_CHUNK_BYTES = 1 << 16
_URL_PATH = re.compile(r"(?<![:/])/\S+")


class ResponseTooLargeError(requests.RequestException):
    pass


class RedirectError(requests.RequestException):
    """A redirect was refused. The message continues a sentence such as "The download ..."."""


class BearerAuth(requests.auth.AuthBase):
    """Sends a bearer token, if there is one, and stops requests from using ~/.netrc.

    With `origin`, the token is sent only to the scheme, host and port of that URL.
    """

    def __init__(self, token: str = "", *, origin: str = "") -> None:
        self._token, self._origin = token, origin

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        is_trusted = not self._origin or _origin_of(self._origin) == _origin_of(request.url or "")
        if self._token and is_trusted:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class Session(requests.Session):
    """A session that follows no redirect by itself and takes no password from ~/.netrc.

    Without `max_bytes`, the caller must stream each body and limit it, as `iter_body` does.
    """

    def __init__(
        self, timeout: float, max_bytes: int | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__()
        self.auth = BearerAuth()
        limit_responses(self, timeout, max_bytes, tls)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Report no redirect, or requests would read its body without a limit."""

    def follow_redirects(
        self, method: str, url: str, max_redirects: int, **options: Any
    ) -> requests.Response:
        """Return the final response, with its body unread. Never go from HTTPS to HTTP."""
        for _ in range(max_redirects + 1):
            response = self.request(method, url, stream=True, **options)
            if not response.is_redirect:
                return response
            response.close()
            target = urljoin(url, response.headers["Location"])
            if urlsplit(target).scheme not in ("https", urlsplit(url).scheme):
                raise RedirectError("was redirected to a URL that is not secure")
            url = target
        raise RedirectError(f"was redirected more than {max_redirects} times")


def limit_responses(
    session: requests.Session,
    timeout: float,
    max_bytes: int | None,
    tls: ssl.SSLContext | None = None,
) -> None:
    """Apply the deadline and the size limit to any session, such as another library's."""
    adapter = _LimitingAdapter(timeout, max_bytes, tls)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    for name in ("urllib3.connectionpool", "urllib3.connection"):
        logging.getLogger(name).addFilter(_hide_url_paths)


def iter_body(
    response: requests.Response, max_bytes: int, *, decompress: bool = True
) -> Iterator[bytes]:
    """Yield the body in chunks, and raise `ResponseTooLargeError` beyond `max_bytes`."""
    message, size = f"sent a reply of over {max_bytes // 10**6:,} MB", 0
    if (response.raw.length_remaining or 0) > max_bytes:
        raise ResponseTooLargeError(message)
    # urllib3 decompresses a chunk at a time, so counting its output stops a compression bomb.
    for chunk in (
        response.iter_content(_CHUNK_BYTES)
        if decompress
        else response.raw.stream(_CHUNK_BYTES, decode_content=False)
    ):
        if (size := size + len(chunk)) > max_bytes:
            raise ResponseTooLargeError(message)
        yield chunk


def describe_failure(error: BaseException) -> str:
    """Say why a request failed, to follow the server's name in a sentence. It quotes no URL."""
    match error:
        case ResponseTooLargeError() | RedirectError():
            return str(error)
        case TimeoutError():
            return "did not answer in time"
        case ssl.SSLCertVerificationError():
            return "has a certificate that cannot be verified"
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
            return "does not speak TLS on that port"
    # requests and urllib3 each wrap the socket's error in one of their own.
    if isinstance(error, ERRORS) and error.__context__:
        return describe_failure(error.__context__)
    return "cannot be reached, or dropped the connection"


def deadline_reader(sock: socket.socket, max_bytes: float = math.inf) -> io.BufferedReader:
    """Return a reader that raises `TimeoutError` at the deadline. The socket needs a timeout."""
    return io.BufferedReader(_DeadlineStream(sock, max_bytes), _CHUNK_BYTES)


class _DeadlineStream(io.RawIOBase):
    def __init__(self, sock: socket.socket, max_bytes: float) -> None:
        self._bytes_left = max_bytes
        self._socket, self._stream = sock, sock.makefile("rb", buffering=0)
        self._timeout = sock.gettimeout() or 0
        self._deadline = time.monotonic() + TIMEOUTS_PER_REPLY * self._timeout

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (remaining := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(min(remaining, self._timeout))
        try:
            count = self._stream.readinto(buffer) or 0
        finally:
            self._socket.settimeout(self._timeout)
        self._bytes_left -= count
        if self._bytes_left < 0:
            raise ResponseTooLargeError
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    """A response whose deadline covers the headers too."""

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp.close()
        self.fp = deadline_reader(sock)


class _HttpConnection(urllib3.connection.HTTPConnection):
    response_class = _DeadlineResponse


class _HttpsConnection(urllib3.connection.HTTPSConnection):
    response_class = _DeadlineResponse


_WITH_DEADLINE: dict[Any, Any] = {
    urllib3.connection.HTTPConnection: _HttpConnection,
    urllib3.connection.HTTPSConnection: _HttpsConnection,
}


class _LimitingAdapter(HTTPAdapter):
    def __init__(self, timeout: float, max_bytes: int | None, tls: ssl.SSLContext | None) -> None:
        super().__init__()
        self._timeout, self._max_bytes, self._tls = timeout, max_bytes, tls

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._tls} if self._tls else pool

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _WITH_DEADLINE.get(pool.ConnectionCls, pool.ConnectionCls)
        return pool

    def send(self, request: Any, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = self._timeout
        response = super().send(request, *arguments, **options)
        if self._max_bytes is not None:
            # Read here, because a session that follows a redirect reads its body without a limit.
            with response, io.BytesIO() as body:
                body.writelines(iter_body(response, self._max_bytes))
                response._content = body.getvalue()
        return response


def _origin_of(url: str) -> tuple[str | None, str | None, int]:
    parts = urllib3.util.parse_url(url)  # The same parser that makes the connection.
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def _hide_url_paths(record: logging.LogRecord) -> bool:
    """Keep only the host of each URL, since a path or query may hold a key or a webhook secret."""
    record.msg, record.args = _URL_PATH.sub("/…", record.getMessage()), None
    return True
