"""A table of numbers in memory that processes share."""

import mmap
import zlib
from collections.abc import Iterator

_NUMBER_BYTES = 8


class SharedTable:
    """Maps short keys to numbers, which start at 0. It is a hash table with linear probing.

    Without `file`, it is shared with the processes that are forked later. Only one thread of one
    process may write at a time, but any may read meanwhile. Keep it under half full.
    """

    def __init__(self, slots: int, key_bytes: int, file: int = -1) -> None:
        self._slots, self._key_bytes = slots, key_bytes
        self._memory = mmap.mmap(file, self.size_of(slots, key_bytes))
        self._keys_start = slots * _NUMBER_BYTES
        self._numbers = memoryview(self._memory)[: self._keys_start].cast("d")

    @staticmethod
    def size_of(slots: int, key_bytes: int) -> int:
        return slots * (_NUMBER_BYTES + key_bytes)

    def __getitem__(self, key: bytes) -> float:
        return self._numbers[self._slot_of(key)]

    def __setitem__(self, key: bytes, number: float) -> None:
        slot = self._slot_of(key)
        start = self._keys_start + slot * self._key_bytes
        self._memory[start : start + len(key)] = key
        self._numbers[slot] = number  # Last, so that a reader never sees half a key.

    def items(self) -> Iterator[tuple[bytes, float]]:
        """Yield the entries that are not 0."""
        for slot, number in enumerate(self._numbers.tolist()):
            if number:
                yield self._key_in(slot), number

    def clear(self) -> None:
        self._memory[:] = bytes(len(self._memory))

    def _slot_of(self, key: bytes) -> int:
        """Return the slot that has the key, or the free one where it belongs."""
        if not 0 < len(key) <= self._key_bytes:
            raise ValueError(f"A key must have 1 to {self._key_bytes} bytes.")
        first = zlib.crc32(key)
        for step in range(self._slots):
            slot = (first + step) % self._slots
            if self._key_in(slot) in (key, b""):
                return slot
        raise OverflowError("The table is full.")

    def _key_in(self, slot: int) -> bytes:
        start = self._keys_start + slot * self._key_bytes
        return self._memory[start : start + self._key_bytes].rstrip(b"\0")
