"""Calls a function in a child process, which has the application's settings and database."""

import atexit
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from flask import current_app, g

from triage.core.heavy_work import fork_server
from triage.core.heavy_work.fork_server import Outcome, Task
from triage.core.heavy_work.waiting import WRITERS, Lane, heavy_slot
from triage.lib.errors import WorkError

P = ParamSpec("P")
T = TypeVar("T")

# The fork server takes about 70 MB, and a second to start again.
IDLE_SECONDS = 1800


def run_in_child(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Wait for a slot, and call a module's function there. Pass IDs, not database objects.

    The function should do its computing through `at_low_priority`.
    """
    with heavy_slot():
        outcome: Outcome[T] = call_child(partial(function, *args, **kwargs), WRITERS)
    return outcome.result()


def call_child(call: partial[Any], lane: Lane, *, only_reads: bool = False) -> Outcome[Any]:
    """Run the call now. The caller holds a slot."""
    settings, clock = (current_app.extensions[f"triage.{key}"] for key in ("settings", "clock"))
    task = Task(call, settings, clock, g.get("log_fields", {}), lane.niceness, only_reads)
    modules = {call.func.__module__, *(section.__module__ for section in settings)}
    ours, theirs = socket.socketpair()
    try:
        # The child ends as soon as our end is closed, so it never outlives this process.
        with ours, ours.makefile("rwb") as stream:
            with theirs:
                _server.start_child(theirs, modules)
            pickle.dump(task, stream)
            stream.flush()
            outcome: Outcome[Any] = pickle.load(stream)  # noqa: S301
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise WorkError("The process that did this work ended unexpectedly.") from error
    return outcome


class _ForkServer:
    """Our handle on the process that forks the children. It runs only while there is work.

    This process has threads, so it is not safe to fork, and a new interpreter for each call would
    take a second to import its modules.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._idle_timer: threading.Timer | None = None

    def start_child(self, connection: socket.socket, modules: Iterable[str]) -> None:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self.stop()
            self._running = self._running or _start_server()
            request = " ".join(modules).encode().ljust(fork_server.REQUEST_BYTES)
            socket.send_fds(self._running[1], [request], [connection.fileno()])
            if self._idle_timer:
                self._idle_timer.cancel()
            self._idle_timer = threading.Timer(IDLE_SECONDS, self.stop)
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def stop(self) -> None:
        """End the server once it has read all requests. Its children carry on."""
        with self._lock:
            if self._running:
                (process, control), self._running = self._running, None
                control.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=5)


def _start_server() -> tuple[subprocess.Popen[bytes], socket.socket]:
    # Under uWSGI and mod_wsgi, `sys.executable` is not this environment's interpreter.
    python = Path(sys.exec_prefix, "bin", f"python{sys.version_info[0]}.{sys.version_info[1]}")
    # NumPy's own threads would make the server unsafe to fork.
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(  # noqa: S603
            [python, "-P", "-c", f"import {fork_server.__name__} as server; server.serve()"],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env=os.environ | environment,
        )
    return process, ours


_server = _ForkServer()
atexit.register(_server.stop)
os.register_at_fork(after_in_child=_server.forget)
