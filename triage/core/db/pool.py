"""The pool of connections to PostgreSQL, in which a thread waits for as long as it takes.

Three rules keep that wait short, and rule out a deadlock:

- Nobody waits for a connection while their session holds one: call `db.session.rollback()` first.
- A process lock needs a connection besides its holder's, so the locks get under half of the pool.
- Writers may wait long for a lock, so they leave some connections to the readers.
"""

from contextlib import suppress
from threading import Semaphore
from typing import Any, cast

import sqlalchemy as sa

_LEFT_TO_READERS = 2


class ConnectionPool(sa.QueuePool):
    def __init__(self, creator: Any, **options: Any) -> None:
        super().__init__(creator, **options)
        self.lock_holders = Semaphore((self.size() - 1) // 2)
        self.writers = Semaphore(self.size() - _LEFT_TO_READERS)

    def connect(self) -> sa.PoolProxiedConnection:
        # Not one endless wait: the place of a connection that fails to open wakes nobody.
        while True:
            with suppress(sa.exc.TimeoutError):
                return super().connect()


def pool_of(engine: sa.Engine) -> ConnectionPool:
    return cast(ConnectionPool, engine.pool)
