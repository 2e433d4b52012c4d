"""Counts each caller's requests in the current minute, for the rate limits.

The processes of a machine count in one memory-mapped file. On PostgreSQL, machines exchange a
caller's count after each tenth of the limit. Ordinary page views therefore write nothing.
"""

import fcntl
import hashlib
import logging
import os
import secrets
import tempfile
import threading
import weakref
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from sqlalchemy.exc import DBAPIError

from triage.core import clock
from triage.core.db import db
from triage.core.db.engines import sqlite_file
from triage.core.settings import AppSettings
from triage.core.web.models import exchange_request_counts
from triage.lib.shared_table import SharedTable

log = logging.getLogger(__name__)

# Per machine and minute. Any further IP addresses share one count.
MAX_CALLERS = 10_000
_REPORTS_PER_LIMIT = 10
# For these callers and the members and systems, and for other machines' counts of the busy ones.
_SLOTS = 1 << 15
_KEY_BYTES = 12
_MINUTE, _MACHINE, _CALLERS = b"minute", b"machine", b"callers"

# A file's lock belongs to the whole process, so it does not keep threads apart.
_thread_lock = threading.Lock()


class RequestCounter:
    def __init__(self, settings: AppSettings) -> None:
        self._secret = hashlib.sha256(settings.secret_key.get_secret_value().encode()).digest()
        self._database_url = settings.database_url.get_secret_value()
        self._table: SharedTable | None = None
        self._file: int | None = None

    def allows(self, caller: str, limit: int, *, if_crowded: str | None = None) -> bool:
        """Count one request, and return whether it is within the limit.

        A new caller beyond `MAX_CALLERS` counts as `if_crowded`, if that is given.
        """
        key = self._hash(caller)
        with self._locked_table() as (table, minute):
            if if_crowded and not table[key] and table[_CALLERS] >= MAX_CALLERS:
                key = self._hash(if_crowded)
            count, key_of_others = int(table[key]) + 1, key + b"+"
            if count + table[key_of_others] > limit:
                return False
            table[key] = count
            if count == 1:
                table[_CALLERS] += 1
            if count % max(limit // _REPORTS_PER_LIMIT, 1) or sqlite_file(db.engine):
                return True
            machine = int(table[_MACHINE])
        others = 0
        # If the database takes no writes, serve the page: this machine's own count still applies.
        with suppress(DBAPIError):
            others = exchange_request_counts(minute, key.decode(), machine, count)
        with self._locked_table() as (table, current_minute):
            if current_minute == minute and others > table[key_of_others]:
                table[key_of_others] = others
        return count + others <= limit

    @contextmanager
    def _locked_table(self) -> Iterator[tuple[SharedTable, datetime]]:
        """Yield the counts of the current minute, and that minute."""
        with _thread_lock:
            table = self._table = self._table or self._open_table()
            self._lock_file(fcntl.LOCK_EX)
            try:
                # Read under the lock, or a slow process could turn the minute back.
                minute = clock.now().replace(second=0, microsecond=0)
                if table[_MINUTE] != minute.timestamp():
                    table.clear()
                    table[_MACHINE], table[_MINUTE] = secrets.randbits(48), minute.timestamp()
                yield table, minute
            finally:
                self._lock_file(fcntl.LOCK_UN)

    def _lock_file(self, operation: int) -> None:
        if self._file is not None:
            fcntl.lockf(self._file, operation)

    def _open_table(self) -> SharedTable:
        try:
            file = os.open(self._path(), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            weakref.finalize(self, os.close, file)
            if os.fstat(file).st_uid != os.geteuid():
                raise PermissionError("The file of the counts belongs to another user.")
            _fill(file, SharedTable.size_of(_SLOTS, _KEY_BYTES))
            table = SharedTable(_SLOTS, _KEY_BYTES, file)
        except (OSError, ValueError) as error:
            # Pages must work on a full or read-only disk.
            log.warning("This process counts requests for the rate limits alone: %s", error)
            return SharedTable(_SLOTS, _KEY_BYTES)
        self._file = file
        return table

    def _path(self) -> Path:
        if database := sqlite_file(db.engine):
            return Path(f"{database}.requests")
        name = f"{db.engine.url.database}-{self._hash(self._database_url).decode()}"
        return Path(tempfile.gettempdir(), f"perf-triage-{quote(name, safe='')}.requests")

    def _hash(self, text: str) -> bytes:
        """Hash with the secret key, because the text may be an IP address."""
        digest = hashlib.blake2s(text.encode(), key=self._secret, digest_size=8).digest()
        return b64encode(digest).rstrip(b"=")


def _fill(file: int, size: int) -> None:
    """Write real zeros: on a full disk, touching a hole in a mapped file would kill the process."""
    fcntl.lockf(file, fcntl.LOCK_EX)
    try:
        length = os.fstat(file).st_size
        os.pwrite(file, bytes(max(size - length, 0)), length)
    finally:
        fcntl.lockf(file, fcntl.LOCK_UN)
