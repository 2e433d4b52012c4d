"""Turns Ctrl-C and SIGTERM into a graceful shutdown, with a deadline."""

import logging
import os
import signal
import threading
import time

from triage.lib.stopping import begin_stopping, is_stopping

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
POLL_SECONDS = 0.2


def prepare_to_run() -> None:
    """Make SIGTERM raise KeyboardInterrupt, as Ctrl-C does, until `stop_on_signal` is called."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def stop_on_signal() -> None:
    """Make the first signal start a graceful shutdown, and the second kill the process."""

    def on_signal(*_details: object) -> None:
        begin_stopping()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)


def wait_for_signal() -> None:
    while not is_stopping():
        time.sleep(POLL_SECONDS)


def start_shutdown_timer(seconds: float) -> None:
    log.info("Stopping: running work has %g seconds to finish.", seconds)
    timer = threading.Timer(seconds, _give_up)
    timer.daemon = True
    timer.start()


def _give_up() -> None:
    # As safe as `kill -9`. An ordinary exit would wait for the thread that hangs.
    log.warning("Stopped with work unfinished, which the next start resumes.")
    os._exit(0)
