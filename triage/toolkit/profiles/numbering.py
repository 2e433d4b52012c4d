"""Numbers millions of distinct values in a tenth of the memory that a dict would take.

Values are told apart by their 64-bit hashes. That is exact for integers from 0 to 2**61 - 2. For
text, the odds that two of a million values are confused are one in thirty million.
"""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from triage.toolkit.profiles import trees

K = TypeVar("K", bound=Hashable)

_MIN_RECENT_KEYS = 40_000
_FILTER_BYTES = 3_999_971  # A prime.


class Numbering(dict[K, int]):
    """`numbering[key]` is the number that `create(key)` returned when the key was first seen.

    The dict itself holds only the recent keys. Older ones are in sorted arrays.
    """

    __slots__ = ("_create", "_may_be_old", "_old_hashes", "_old_numbers", "_room")

    def __init__(self, create: Callable[[K], int]) -> None:
        self._create, self._room = create, _MIN_RECENT_KEYS
        self._old_hashes, self._old_numbers = memoryview(array("q")), memoryview(array("i"))
        # By hash, modulo its length. It saves most new keys the search.
        self._may_be_old = bytearray()

    def __missing__(self, key: K) -> int:
        if len(self) >= self._room:
            self._move_to_arrays()
        if self._may_be_old and self._may_be_old[(hashed := hash(key)) % _FILTER_BYTES]:
            old = self._old_hashes
            place = bisect_left(old, hashed, 0, len(old) - 1)
            if old[place] == hashed:
                self[key] = number = self._old_numbers[place]
                return number
        self[key] = number = self._create(key)
        return number

    def _move_to_arrays(self) -> None:
        hashes = np.fromiter(map(hash, self), np.int64, len(self))
        numbers = np.fromiter(self.values(), np.int32, len(self))
        self.clear()
        order = np.argsort(hashes)
        hashes, numbers, old = hashes[order], numbers[order], np.asarray(self._old_hashes)
        places = np.searchsorted(old, hashes)
        new = old.take(places, mode="clip") != hashes if len(old) else slice(None)
        self._old_hashes = np.insert(old, places[new], hashes[new]).data
        self._old_numbers = np.insert(self._old_numbers, places[new], numbers[new]).data
        self._may_be_old = self._may_be_old or bytearray(_FILTER_BYTES)
        np.asarray(self._may_be_old)[hashes % _FILTER_BYTES] = True
        # Each move copies the arrays, so moves become rarer as they grow.
        self._room = max(_MIN_RECENT_KEYS, len(self._old_hashes) // 16)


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
