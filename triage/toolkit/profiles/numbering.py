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

    def __init__(self, create: Callable[[K], int]) -> None:
        self._create, self._room = create, _MIN_RECENT_KEYS
        self._old_hashes, self._old_numbers = memoryview(array("q")), memoryview(array("i"))
        self._new_hashes, self._new_numbers = array("q"), array("i")
        # By hash, modulo its length. It saves most new keys the search.
        self._may_be_old = bytearray(1)

    def __missing__(self, key: K) -> int:
        if len(self) >= self._room:
            self._move_to_arrays()
        hashed = hash(key)
        number = self._find_old(hashed) if self._may_be_old[hashed % len(self._may_be_old)] else -1
        if number < 0:
            number = self._create(key)
            self._new_hashes.append(hashed)
            self._new_numbers.append(number)
        self[key] = number
        return number

    def _find_old(self, hashed: int) -> int:
        place = bisect_left(self._old_hashes, hashed)
        is_found = place < len(self._old_hashes) and self._old_hashes[place] == hashed
        return self._old_numbers[place] if is_found else -1

    def _move_to_arrays(self) -> None:
        self.clear()
        order = np.argsort(self._new_hashes)
        hashes, numbers = np.take(self._new_hashes, order), np.take(self._new_numbers, order)
        places = np.searchsorted(self._old_hashes, hashes)
        self._old_hashes = np.insert(self._old_hashes, places, hashes).data
        self._old_numbers = np.insert(self._old_numbers, places, numbers).data
        if len(self._may_be_old) == 1:
            self._may_be_old = bytearray(_FILTER_BYTES)
        np.asarray(self._may_be_old)[hashes % _FILTER_BYTES] = True
        del self._new_hashes[:], self._new_numbers[:]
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
