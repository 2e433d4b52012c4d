"""Makes waitress look up a request's size limit before it stores the body.

The limits are in `core/web/request_limits.py`. Waitress itself has one limit for all requests, and
calls the application only when it has received the whole body.
"""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any
from wsgiref.types import WSGIEnvironment

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask

from triage.core.web.request_limits import LIMIT_KEY

_DISCARD_SECONDS = 30
_DISCARD_BYTES = 1 << 18
_ROOM_FOR_CHUNK_HEADERS = 1_000_000


def limiting_channel(limit_for: Callable[[WSGIEnvironment], int]) -> type[HTTPChannel]:
    return type("Channel", (_Channel,), {"limit_for": staticmethod(limit_for)})


class _Request(HTTPRequestParser):
    limit: int | None = None
    is_limit_asked_for = False
    wants_continue = False

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        # "100 Continue" must wait for the limit too.
        self.wants_continue, self.expect_continue = self.expect_continue, False

    @property
    def size(self) -> int:
        """Return the Content-Length or, for a chunked body, the bytes so far (at least 1)."""
        body: Any = self.body_rcv
        return max(len(body), 1) if self.chunked else self.content_length


class _Task(WSGITask):
    def get_environment(self) -> Any:
        request: Any = self.request
        return {**super().get_environment(), LIMIT_KEY: request.limit}


class _Channel(HTTPChannel):
    parser_class = _Request
    task_class = _Task
    limit_for: Callable[[WSGIEnvironment], int]
    request: Any
    requests: Any
    requests_lock: Any
    server: Any
    has_refused = False

    def readable(self) -> bool:
        request = self.request
        is_waiting = request is not None and request.is_limit_asked_for and request.limit is None
        return not (is_waiting or self.has_refused) and super().readable()

    def received(self, data: bytes) -> bool:
        result = super().received(data)
        with self.requests_lock:
            # A body that came whole with its headers has been passed on, and is at most 8 kB.
            request = self.request
            if request is None or not request.headers_finished:
                return result
            if not request.is_limit_asked_for:
                request.is_limit_asked_for = True
                # In a worker thread: a slow database must not stall the other connections.
                self.server.add_task(_LimitLookup(self))
            elif request.limit is not None and request.size > request.limit:
                self._refuse()
        return result

    def look_up_limit(self) -> None:
        request = self.request
        limit = self.limit_for(WSGITask(self, request).get_environment())
        with self.requests_lock:
            self.has_refused = request.size > limit  # First, as `readable` takes no lock.
            request.limit, request.adj = limit, copy(request.adj)
            request.adj.max_request_body_size = 2 * limit + _ROOM_FOR_CHUNK_HEADERS
            if self.has_refused:
                self._refuse()
            else:
                request.expect_continue = request.wants_continue

    def writable(self) -> bool:
        return self._is_continue_due() or super().writable()

    def handle_write(self) -> None:
        # In the main thread, which writes without a lock while no request is being answered.
        with self.requests_lock:
            if self._is_continue_due():
                self.send_continue()
                return
        super().handle_write()

    def _is_continue_due(self) -> bool:
        request = self.request
        return request is not None and request.expect_continue and not self.requests

    def handle_close(self) -> None:
        if self.has_refused and self.connected and self.socket is not None:
            with suppress(OSError):
                _Discarder(self.socket.dup(), self._map)  # type: ignore[attr-defined]
        super().handle_close()

    def _refuse(self) -> None:
        """Pass the request on without its body, and read no other from this connection."""
        request, self.request, self.has_refused = self.request, None, True
        request.headers.update(CONTENT_LENGTH=str(request.size), CONNECTION="close")
        request.close()
        request.body_rcv = None
        self.requests.append(request)
        if len(self.requests) == 1:
            self.server.add_task(self)


class _LimitLookup:
    """A task that looks up the limit in one of waitress's worker threads."""

    def __init__(self, channel: _Channel) -> None:
        self._channel = channel

    def service(self) -> None:
        try:
            self._channel.look_up_limit()
        except Exception:
            self.cancel()
            raise
        finally:
            self._channel.server.pull_trigger()

    def cancel(self) -> None:
        self._channel.cancel()


class _Discarder(wasyncore.dispatcher):
    """Discards the rest of a refused body.

    Most clients read the response only when they have sent everything, and closing the connection
    before that would reset it.
    """

    def __init__(self, connection: socket.socket, sockets: Any) -> None:
        super().__init__(connection, sockets)
        self._deadline = time.monotonic() + _DISCARD_SECONDS
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return time.monotonic() > self._deadline

    def handle_read(self) -> None:
        self.recv(_DISCARD_BYTES)

    def handle_write(self) -> None:
        self.close()

    def handle_close(self) -> None:
        self.close()
