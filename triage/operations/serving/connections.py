"""The limits on connections that uvicorn has no setting for: their number, silence and headers."""

import asyncio
import time
from collections.abc import Sized
from typing import Any, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_CONNECTIONS = 1000
IDLE_SECONDS = 120

# Both are far above the application's limits, which it reports with a proper page.
_MAX_HEAD_BYTES = 1 << 18
_KEPT_URL_BYTES = 60_000  # The parser fails on a much longer one.
_MAX_PIPELINED_REQUESTS = 1000
# A header can be sent in four bytes, takes a hundred once parsed, and is joined to its namesakes.
MAX_HEADERS = 1000


class _PipelineFlow(FlowControl):
    """Reads nothing while requests are queued, since their bodies would pile up in memory."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not self._pipeline:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    _active_at = 0.0
    _head_bytes = 0
    _unsent_bytes = 0
    _is_receiving = False
    _running: RequestResponseCycle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PipelineFlow(transport, self.pipeline)
        self.app_state = {"closed": self.loop.create_future()}  # Each request's `scope["state"]`.
        self._active_at = time.monotonic()
        self._idle_check = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)
        if len(self.connections) > MAX_CONNECTIONS:
            # Refusing the new one would let idle connections shut everybody out.
            longest_idle = min(cast(set[Connection], self.connections), key=Connection._idle_since)
            self.connections.discard(longest_idle)
            longest_idle.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_check.cancel()
        self.app_state["closed"].set_result(None)
        if self._running:  # Of pipelined requests, uvicorn tells only the last.
            self._running.disconnected = True
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._active_at = time.monotonic()
        self._head_bytes += len(data)
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._parse(data)
        except HttpParserError:
            if len(self.headers or ()) > MAX_HEADERS:
                self.send_400_response(f"The request has over {MAX_HEADERS:,} headers.")
            else:
                self.send_400_response("The request is not valid HTTP.")
        else:
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.send_400_response(f"The URL and headers are over {_MAX_HEAD_BYTES:,} bytes.")

    def eof_received(self) -> bool:  # type: ignore[override]
        """Still answer a client that closed its sending side after a whole request."""
        self.shutdown()
        return not self._is_receiving

    def resume_writing(self) -> None:
        self._active_at = time.monotonic()
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._active_at = time.monotonic()
        super().on_response_complete()

    def on_url(self, url: bytes) -> None:
        super().on_url(url[: _KEPT_URL_BYTES - len(self.url)])

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        if len(self.headers) > MAX_HEADERS:
            raise HttpParserError

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        if len(self.pipeline) >= _MAX_PIPELINED_REQUESTS:
            raise HttpParserError
        self._head_bytes, self._is_receiving = 0, True
        super().on_headers_complete()
        self.headers = []  # A chunked body's trailers must not join the request's headers.

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._head_bytes, self._is_receiving = 0, False
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        super()._start_asgi_task(cycle, app)

    def _parse(self, data: bytes) -> bytes:
        """Return what must be parsed again: a request without its `Upgrade` header.

        Java's client and `curl --http2` offer an upgrade, after which the parser skips the body.
        """
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise HttpParserError from None
            self.parser = HttpRequestParser(self)
            lines = [b"%s %s HTTP/%s" % (method, self.url, version)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            return b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
        return b""

    def _idle_since(self) -> float:
        """Return since when we have been waiting for the client."""
        is_our_turn = self.cycle and not (
            self._is_receiving or self.cycle.response_complete or self.flow.write_paused
        )
        return time.monotonic() if is_our_turn else self._active_at

    def _close_if_idle(self) -> None:
        if (unsent := self.transport.get_write_buffer_size()) != self._unsent_bytes:
            self._unsent_bytes, self._active_at = unsent, time.monotonic()  # A slow download.
        if (seconds_left := self._idle_since() + IDLE_SECONDS - time.monotonic()) > 0:
            self._idle_check = self.loop.call_later(seconds_left, self._close_if_idle)
        else:
            self.transport.abort()
