"""The threads in which a worker runs the application."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Enough that some are free while others wait for heavy work or a lock.
_THREADS = 32
# Threads that compute at the same time only slow each other, by passing the GIL around.
_RUNNING_AT_ONCE = 1
# A call that takes longer is probably waiting, so the next one starts beside it.
_TURN_SECONDS = 0.02


class Threads:
    """Runs calls in order of arrival: quick ones one after another, slow ones side by side."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(_THREADS)
        self._turns = asyncio.Semaphore(_RUNNING_AT_ONCE)

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        async with self._turns:
            result = asyncio.wrap_future(self._executor.submit(function, *arguments))
            await asyncio.wait([result], timeout=_TURN_SECONDS)
        return await result
