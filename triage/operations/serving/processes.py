"""Forks the child processes of `triage serve`, and replaces any that ends."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from triage.lib.stopping import begin_stopping, is_stopping
from triage.operations.serving.signals import POLL_SECONDS, STOP_SIGNALS, start_shutdown_timer

log = logging.getLogger(__name__)


def default_workers() -> int:
    """Return one for each core that this process may use, from 2 to 4."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # More would each have too few of the connections to PostgreSQL.
    return min(max(cores, 2), 4)


class Children:
    """One process for each named task. No thread or database connection may exist meanwhile."""

    def __init__(self, tasks: Mapping[str, Callable[[], None]], shutdown_seconds: float) -> None:
        self._tasks, self._shutdown_seconds = tasks, shutdown_seconds
        self._processes: dict[str, BaseProcess] = {}
        # Only this process keeps the writing end open, so the children notice however it ends.
        self._parent_exit, self._parent_alive = os.pipe()

    def run_until_signal(self) -> None:
        while not is_stopping():
            for name in self._tasks:
                if (process := self._processes.get(name)) is None:
                    self._start(name)
                elif not process.is_alive() and not is_stopping():
                    log.error("The %s ended with status %s; restarting it.", name, process.exitcode)
                    del self._processes[name]
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        start_shutdown_timer(self._shutdown_seconds)
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            process.join()

    def _start(self, name: str) -> None:
        process = multiprocessing.get_context("fork").Process(target=self._run, args=(name,))
        try:
            process.start()
        except OSError as error:
            log.error("The %s could not be started: %s.", name, error.strerror)
        else:
            self._processes[name] = process

    def _run(self, name: str) -> None:
        # A second signal does not kill a child: Ctrl-C and systemd signal it as its parent does.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_details: begin_stopping())
        os.close(self._parent_alive)
        threading.Thread(target=self._exit_with_parent, daemon=True).start()
        try:
            self._tasks[name]()
        except Exception:
            log.exception("The %s failed.", name)  # Python's own traceback may quote a secret.
            os._exit(1)

    def _exit_with_parent(self) -> None:
        """Also exit after the parent's deadline, for a child that alone was told to stop."""
        while not (is_stopping() or wait([self._parent_exit], POLL_SECONDS)):
            pass
        wait([self._parent_exit], self._shutdown_seconds + 1)
        os._exit(1)
