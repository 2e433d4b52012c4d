"""A threaded WSGI server on the loopback interface that starts and stops without delay."""

import socket
import sys
from contextlib import suppress
from socketserver import TCPServer, ThreadingMixIn
from threading import Event, Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

HOST = "127.0.0.1"


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True
    #: Seconds of silence after which a connection is given up.
    timeout = 60

    def log_message(self, *_args: Any, **_kwargs: Any) -> None:
        """Log nothing, since API keys travel in URLs."""


class Listener(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, app: WSGIApplication) -> None:
        super().__init__((HOST, port), _Handler)
        self.set_app(app)
        self._stopping = Event()
        self._acceptor = Thread(target=self._accept, name="sandbox", daemon=True)
        self._acceptor.start()

    def server_bind(self) -> None:
        # The inherited method looks up the host's name, which can take seconds.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = HOST, self.socket.getsockname()[1]
        self.setup_environ()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)

    def close(self) -> None:
        self._stopping.set()
        # A connection wakes the acceptor now, where `shutdown` would wait for its next poll.
        with suppress(OSError):
            socket.create_connection((HOST, self.server_port)).close()
        self._acceptor.join()
        self.server_close()

    def _accept(self) -> None:
        while not self._stopping.is_set():
            self.handle_request()
