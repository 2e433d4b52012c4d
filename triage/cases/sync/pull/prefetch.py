"""Prefetches from Bugzilla in a second thread while a pull stores what it has already read."""

import gc
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from flask import current_app
from flask.ctx import AppContext

from triage.cases.sync.pull.run import StoreBatch
from triage.core.db import transaction
from triage.lib.stopping import is_stopping

# Enough to keep requests going, and few enough to bound memory use.
_PREFETCH_DEPTH = 6


def store_while_reading(stores: Iterator[StoreBatch]) -> None:
    """Run each store in its own transaction, in order. If a read fails, earlier ones are kept.

    A single background thread does all the reading, so Bugzilla gets one request at a time.
    """
    reader = ThreadPoolExecutor(1, "pull")
    gc.freeze()  # Otherwise the garbage collector rescans the whole heap for every batch.
    try:
        futures = deque(
            reader.submit(_advance, stores, current_app.app_context())
            for _ in range(_PREFETCH_DEPTH)
        )
        while not is_stopping() and (store := futures.popleft().result()):
            futures.append(reader.submit(_advance, stores, current_app.app_context()))
            with transaction():
                store()
    finally:
        gc.unfreeze()
        reader.shutdown(cancel_futures=True)


def _advance(stores: Iterator[StoreBatch], context: AppContext) -> StoreBatch | None:
    with context:
        return next(stores, None)
