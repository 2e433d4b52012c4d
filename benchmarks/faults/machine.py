"""Faults of the service's machine: its clock, processes, disk and database connections."""

import os
import resource
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from multiprocessing.sharedctypes import RawValue

import sqlalchemy as sa

from triage.core.clock import Clock
from triage.core.db import db


class SharedClock(Clock):
    """A simulated clock that is shared with forked processes."""

    def __init__(self, start: datetime) -> None:
        self._start, self._microseconds = start, RawValue("q", 0)

    def now(self) -> datetime:
        return self._start + timedelta(microseconds=self._microseconds.value)

    def sleep(self, duration: timedelta) -> None:
        self._microseconds.value += duration // timedelta(microseconds=1)


class Child:
    """A forked process that waits for a signal and then does `work`."""

    def __init__(self, work: Callable[[], object]) -> None:
        db.session.remove()
        db.engine.dispose()  # No connection to a database may cross a fork.
        waiting, self._go = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                if os.read(waiting, 1) == b"y":
                    work()
                os._exit(0)
            except BaseException:  # noqa: BLE001 - It must never return into its parent's code.
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(waiting)
        self.status: int | None = None

    def run(self) -> None:
        self._end(b"y")

    def dismiss(self) -> None:
        self._end(b"n")

    def _end(self, word: bytes) -> None:
        if self.status is None:
            os.write(self._go, word)
            os.close(self._go)
            self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


class Steps:
    """Counts the service's steps: each statement, and the moments before and after a commit.

    Every request and every mail lies between two of them.
    """

    def __init__(self) -> None:
        self.taken = 0
        self.planned: dict[int, Callable[[], object]] = {}
        self._thread = threading.get_ident()

    @contextmanager
    def counting(self) -> Iterator[None]:
        hooks = [(db.engine, "before_cursor_execute"), (db.engine, "commit")]
        hooks.append((db.session, "after_commit"))
        for target, name in hooks:
            sa.event.listen(target, name, self.take)
        try:
            yield
        finally:
            for target, name in hooks:
                sa.event.remove(target, name, self.take)

    def take(self, *_event: object) -> None:
        if threading.get_ident() == self._thread:
            self.taken += 1
            if happen := self.planned.pop(self.taken, None):
                happen()


def end_session() -> None:
    """End the database session as a job or request does, even if it was disconnected."""
    with suppress(sa.exc.DBAPIError):
        db.session.close()
    db.session.remove()


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk() -> Callable[[], None]:
    """Make every file write of this process fail, until the returned function is called."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class Connections:
    """Tracks the service's database connections, so that they can all be cut."""

    def __init__(self) -> None:
        self._engine, self._threads = db.engine, {}
        sa.event.listen(db.engine, "checkout", self._note_thread)
        sa.event.listen(db.engine, "checkin", lambda _raw, record: self._threads.pop(record, None))

    def _note_thread(self, _raw: object, record: object, _proxy: object) -> None:
        self._threads[record] = threading.get_ident()

    @contextmanager
    def on_first_error(self, react: Callable[[], object]) -> Iterator[None]:
        pending = [react]

        def notice(_context: object) -> None:
            if pending:
                pending.pop()()

        sa.event.listen(self._engine, "handle_error", notice)
        try:
            yield
        finally:
            sa.event.remove(self._engine, "handle_error", notice)

    def cut(self) -> None:
        if self._engine.dialect.name == "sqlite":
            for record, thread in list(self._threads.items()):
                # Closing one that another thread is using could crash the interpreter.
                if record.dbapi_connection and thread == threading.get_ident():
                    record.dbapi_connection.close()
            return
        with sa.create_engine(self._engine.url, poolclass=sa.NullPool).connect() as connection:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
