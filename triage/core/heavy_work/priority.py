"""Lets a child process compute at low priority, and still write at the normal one."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

from triage.core.db.transactions import is_in_transaction

P = ParamSpec("P")
T = TypeVar("T")

# Set in a child process alone.
NICENESS: ContextVar[int] = ContextVar("niceness", default=0)


def at_low_priority(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function that writes nothing. In a child process, pages get the cores before it.

    A process cannot raise its priority again, and a slow writer would hold up all the others. So
    this uses a thread, which on Linux has a priority of its own.
    """
    if not NICENESS.get() or is_in_transaction():
        return function(*args, **kwargs)
    context = copy_context()
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=(NICENESS.get(),)) as thread:
        return thread.submit(lambda: context.run(function, *args, **kwargs)).result()
