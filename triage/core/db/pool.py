"""The pool of connections to PostgreSQL, in which a thread waits for as long as it takes.

Three rules keep that wait short, and rule out a deadlock:

- Nobody waits for a connection while their session holds one: call `db.session.rollback()` first.
- A process lock needs a connection besides its holder's, so the locks get under half of the pool.
- Writers may wait long for a lock, so they and the locks leave a connection to the readers.
"""

from contextlib import suppress
from threading import Semaphore
from typing import Any, cast

import sqlalchemy as sa


class ConnectionPool(sa.QueuePool):
    # Under our own name, its routine lines would be logged as ours are.
    _sqla_logger_namespace = "sqlalchemy.pool.impl.QueuePool"

    def __init__(self, creator: Any, **options: Any) -> None:
        super().__init__(creator, **options)
        for_locks = (self.size() - 1) // 2
        self.lock_holders = Semaphore(for_locks)
        self.writers = Semaphore(self.size() - for_locks - 1)

    def connect(self) -> sa.PoolProxiedConnection:
        # Not one endless wait: the place of a connection that fails to open wakes nobody.
        while True:
            with suppress(sa.exc.TimeoutError):
                return super().connect()


def pool_of(engine: sa.Engine) -> ConnectionPool:
    return cast(ConnectionPool, engine.pool)
