"""Runs the server until Ctrl-C or SIGTERM, then shuts down gracefully."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from functools import partial
from typing import Any, NoReturn

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server

from triage.core.settings import AppSettings, current_settings
from triage.core.web.request_limits import body_limit_for
from triage.core.web.security import MAX_REQUEST_BYTES
from triage.lib.errors import WorkError
from triage.lib.stopping import begin_stopping, is_stopping
from triage.operations.serving.waitress_limits import limiting_channel

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_POLL_SECONDS = 0.2


def prepare_to_run() -> None:
    """Make SIGTERM raise KeyboardInterrupt, as Ctrl-C does, until `stop_on_signal` is called."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def stop_on_signal() -> None:
    """Make the first signal start a graceful shutdown, and the second kill the process."""

    def on_signal(*_details: object) -> None:
        begin_stopping()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        signal.signal(number, on_signal)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise_listen_error(host, port, error)


def raise_listen_error(host: str, port: int, error: OSError) -> NoReturn:
    cause = (error.strerror or str(error)).partition(" (")[0]
    raise WorkError(f"Cannot listen on {host}:{port}: {cause}. Choose another with --port.")


def serve_pages(app: Flask, listener: socket.socket) -> None:
    """Serve until a signal. Waitress's own `run` would drop the responses that are in progress."""
    sockets: dict[int, Any] = {}
    server: Any = create_server(
        app,
        sockets,
        sockets=[listener],
        threads=8,
        ident=None,
        # The application sets each request's limit. Anonymous requests never reach the disk.
        max_request_body_size=sys.maxsize,
        inbuf_overflow=2 * MAX_REQUEST_BYTES,
        clear_untrusted_proxy_headers=False,  # The application applies `app.proxies`.
    )
    server.channel_class = limiting_channel(partial(body_limit_for, app))
    while not is_stopping():
        wasyncore.loop(_POLL_SECONDS, map=sockets, count=1)
    start_shutdown_timer(app)
    wasyncore.dispatcher.close(server)  # Only the listener; threads still need the trigger.
    while server.active_channels:
        wasyncore.loop(_POLL_SECONDS, map=sockets, count=1)
        for channel in filter(_is_idle, list(server.active_channels.values())):
            channel.handle_close()
    server.task_dispatcher.shutdown()
    wasyncore.close_all(sockets)


def wait_for_signal() -> None:
    while not is_stopping():
        time.sleep(_POLL_SECONDS)


def start_shutdown_timer(app: Flask) -> None:
    with app.app_context():
        seconds = current_settings(AppSettings).shutdown_seconds
    log.info("Stopping: running work has %g seconds to finish.", seconds)
    timer = threading.Timer(seconds, _give_up)
    timer.daemon = True
    timer.start()


def _is_idle(channel: HTTPChannel) -> bool:
    """Return whether the connection is not receiving, handling or answering a request."""
    return not (channel.request or channel.requests or channel.total_outbufs_len)


def _give_up() -> None:
    # As safe as `kill -9`. An ordinary exit would wait for the thread that hangs.
    log.warning("Stopped with work unfinished, which the next start resumes.")
    os._exit(0)
