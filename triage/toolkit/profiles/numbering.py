"""Numbers millions of distinct values in a fraction of the memory that a dict would take.

Values are told apart by their 64-bit hashes. That is exact for integers from 0 to 2**61 - 2. For
text, the odds that two of a million values are confused are one in thirty million.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from triage.toolkit.profiles import trees

K = TypeVar("K", bound=Hashable)

_MAX_RECENT_KEYS = 40_000
_FIRST_BUCKETS = 1_009


class Numbering(dict[K, int]):
    """`numbering[key]` is the number that `create(key)` returned when the key was first seen.

    Every key has a row in arrays, which form a hash table with chaining. Row 0 ends each chain.
    The dict itself is a cache of the keys that were repeated recently.
    """

    __slots__ = ("_buckets", "_create", "_hashes", "_next_rows", "_numbers")

    def __init__(self, create: Callable[[K], int]) -> None:
        self._create, self._buckets = create, array("I", [0]) * _FIRST_BUCKETS
        self._hashes, self._numbers = array("q", [0]), array("I", [0])
        self._next_rows = array("I", [0])

    def __missing__(self, key: K) -> int:
        hashed, hashes, buckets = hash(key), self._hashes, self._buckets
        size = len(buckets)
        row = first = buckets[bucket := hashed % size]
        while row:
            if hashes[row] == hashed:
                if len(self) >= _MAX_RECENT_KEYS:
                    self.clear()
                self[key] = number = self._numbers[row]
                return number
            row = self._next_rows[row]
        self._numbers.append(number := self._create(key))
        self._next_rows.append(first)
        buckets[bucket] = row = len(hashes)
        hashes.append(hashed)
        if row > 2 * size:
            self._grow(4 * size + 1)  # Odd, so that a hash's high bits count too.
        return number

    def _grow(self, size: int) -> None:
        self._buckets = buckets = array("I", [0]) * size
        next_rows = self._next_rows
        for row, hashed in enumerate(self._hashes):
            next_rows[row] = buckets[bucket := hashed % size]
            buckets[bucket] = row


def factorize(values: Iterable[Hashable]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Number the values in order of appearance. Return each number's first row, and each row's."""
    hashes = np.fromiter(map(hash, values), np.int64)
    order = np.argsort(hashes, kind="stable").astype(np.int32)
    hashes.sort()
    starts_run = trees.starts_run(hashes)
    del hashes
    is_first = np.zeros(len(order), np.bool_)
    is_first[order[starts_run]] = True
    of_run = np.cumsum(is_first, dtype=np.int32)[order[starts_run]] - 1
    numbers = np.empty_like(order)
    numbers[order] = of_run[np.cumsum(starts_run, dtype=np.int32) - 1]
    return np.flatnonzero(is_first).astype(np.int32), numbers
