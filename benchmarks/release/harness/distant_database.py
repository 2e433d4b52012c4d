"""A proxy on loopback that makes PostgreSQL as distant as it is on another machine."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import sqlalchemy as sa


@contextmanager
def distant_database(url: str, round_trip_seconds: float) -> Iterator[str]:
    """Yield another URL for a database of .ci/with-postgresql, with a delay on every request."""
    near = sa.make_url(url)

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with socket.socket(socket.AF_UNIX) as server:
                server.connect(f"{near.query['host']}/.s.PGSQL.5432")
                threading.Thread(target=_copy, args=(server, self.request, 0), daemon=True).start()
                _copy(self.request, server, round_trip_seconds)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            far = near.set(host="127.0.0.1", port=proxy.server_address[1], query={})
            yield far.render_as_string(hide_password=False)
        finally:
            proxy.shutdown()


def _copy(source: socket.socket, target: socket.socket, delay_seconds: float) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            if delay_seconds:
                time.sleep(delay_seconds)
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
