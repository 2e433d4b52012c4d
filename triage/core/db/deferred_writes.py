"""Small writes that a page makes in passing, such as noting a visit, without waiting for a lock."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa
from flask import current_app
from flask.ctx import AppContext

from triage.core.db.base import describe_database_error, is_busy
from triage.core.db.transactions import transaction

log = logging.getLogger(__name__)

MAX_DEFERRED_WRITES = 1000


def write_soon(key: str, write: Callable[[], object], *locks: str) -> None:
    """Call `write` in a transaction: now if its locks are free, or else soon, in another thread.

    So it must use plain values only, and be correct however late it runs. It replaces a waiting
    write with the same `key`. If the disk is full, the process ends or too many are waiting, it
    is dropped, and the next request must ask for it again.
    """
    try:
        with transaction(*locks, wait=False):
            write()
    except sa.exc.OperationalError as error:
        if is_busy(error):
            backlog = current_app.extensions.setdefault("triage.deferred_writes", _Backlog())
            backlog.add(key, _Write(write, locks, current_app.app_context()))


@dataclass(frozen=True)
class _Write:
    function: Callable[[], object]
    locks: tuple[str, ...]
    context: AppContext

    def run(self) -> None:
        try:
            with self.context, transaction(*self.locks):
                self.function()
        except sa.exc.OperationalError as error:
            log.warning("A deferred write was dropped. %s", describe_database_error(error))
        except Exception:
            log.exception("A deferred write failed.")


class _Backlog:
    """The waiting writes. Their thread lives only while there are any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._writes: dict[str, _Write] = {}
        self._has_thread = False

    def add(self, key: str, write: _Write) -> None:
        with self._lock:
            if key in self._writes or len(self._writes) < MAX_DEFERRED_WRITES:
                self._writes[key] = write
            if not self._has_thread:
                threading.Thread(target=self._work, name="deferred writes", daemon=True).start()
                self._has_thread = True

    def _work(self) -> None:
        while write := self._take_oldest():
            write.run()

    def _take_oldest(self) -> _Write | None:
        with self._lock:
            self._has_thread = bool(self._writes)
            return self._writes.pop(next(iter(self._writes))) if self._writes else None
