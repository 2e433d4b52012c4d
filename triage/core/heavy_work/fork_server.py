"""The process that forks a child for each piece of heavy work, and what such a child does."""

import gc
import logging
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, NoReturn, TypeVar, cast

import sqlalchemy as sa
from flask import Flask
from sqlalchemy.orm import configure_mappers

from triage.core.clock import Clock
from triage.core.db import db, init_db, is_outage
from triage.core.db.base import app_context
from triage.core.heavy_work.priority import NICENESS
from triage.core.logs import add_log_fields, start_logging
from triage.core.settings import AppSettings, Sections
from triage.lib.errors import InputError, WorkError

T = TypeVar("T")

log = logging.getLogger(__name__)

# A request is the names of the modules to import, padded to this length, and a socket.
REQUEST_BYTES = 4096


@dataclass(frozen=True)
class Task:
    call: Callable[[], Any]
    settings: Sections
    clock: Clock
    log_fields: dict[str, object]
    niceness: int
    # Then all of it runs at low priority, and sees the database as it was at one moment.
    only_reads: bool


@dataclass(frozen=True)
class Outcome(Generic[T]):
    value: T | None = None
    error: Exception | None = None

    def result(self) -> T:
        if self.error:
            raise self.error
        return cast(T, self.value)


def serve() -> None:
    """Fork a child for each request on standard input, until that is closed."""
    # A stopping service still finishes its requests. Children end with whoever waits for them.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    gc.disable()  # A child is short-lived, and looking for cycles would double its time.
    with socket.socket(fileno=os.dup(0)) as control:
        while True:
            modules, descriptors, *_ = socket.recv_fds(control, REQUEST_BYTES, 1)
            if not descriptors:
                os._exit(0)
            for module in modules.decode().split():
                import_module(module)
            configure_mappers()
            with socket.socket(fileno=descriptors[0]) as connection:
                if os.fork() == 0:
                    control.close()
                    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                    _answer(connection)


def _answer(connection: socket.socket) -> NoReturn:
    try:
        stream = connection.makefile("rwb")
        task = pickle.load(stream)  # noqa: S301
        threading.Thread(target=_exit_when_closed, args=(connection,), daemon=True).start()
        stream.write(pickle.dumps(_run(task)))
        stream.flush()
    except (EOFError, ConnectionError):
        pass  # Nobody waits for the answer any more.
    except Exception:
        log.exception("A child process could not answer.")
    finally:
        os._exit(0)


def _exit_when_closed(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os._exit(1)


def _run(task: Task) -> Outcome[Any]:
    start_logging(task.settings)
    app = Flask("triage")
    app.extensions.update({"triage.settings": task.settings, "triage.clock": task.clock})
    init_db(app, task.settings[AppSettings].database_url.get_secret_value())
    with app_context(app):
        add_log_fields(**task.log_fields)
        try:
            if task.only_reads:
                os.nice(task.niceness)
                _read_one_snapshot()
            else:
                NICENESS.set(task.niceness)
            return Outcome(task.call())
        except (InputError, WorkError) as error:
            return Outcome(error=error)
        except Exception as error:
            if is_outage(error):
                return Outcome(error=error)
            log.exception("Unexpected error in a child process")
            return Outcome(error=WorkError("The work failed; the service's log has the details."))


def _read_one_snapshot() -> None:
    if db.engine.dialect.name == "postgresql":  # SQLite always does.
        db.session.execute(sa.text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
