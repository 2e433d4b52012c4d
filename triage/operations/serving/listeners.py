"""Opens the listening sockets."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from triage.lib.errors import WorkError

BACKLOG = 2048


@contextmanager
def listen(host: str, port: int, count: int = 1) -> Iterator[list[socket.socket]]:
    """Yield `count` sockets on one port. Linux spreads the connections evenly over them.

    With one socket for all workers, the first to wake would take a whole burst of connections.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with ExitStack() as stack:
        try:
            # First without sharing, or we would join another `serve` on its port.
            with socket.create_server((host, port), family=family) as probe:
                address = probe.getsockname()
            listeners = [
                stack.enter_context(
                    socket.create_server(address, family=family, backlog=BACKLOG, reuse_port=True)
                )
                for _ in range(count)
            ]
        except OSError as error:
            raise_listen_error(host, port, error)
        for listener in listeners:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listeners


def raise_listen_error(host: str, port: int, error: OSError) -> NoReturn:
    cause = (error.strerror or str(error)).partition(" (")[0]
    raise WorkError(f"Cannot listen on {host}:{port}: {cause}. Choose another with --port.")
