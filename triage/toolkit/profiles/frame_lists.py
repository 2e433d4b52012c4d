"""Lists of frames that keep no Python object for each, as a profile may have millions."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from triage.toolkit.profiles.model import Frame

_BLOCK = 1_000
# MessagePack's mark of an array whose length follows in four bytes.
_ARRAY = b"\xdd"
_encode_into = msgpack.Encoder().encode_into
_decode, _decode_many = msgpack.Decoder(Frame).decode, msgpack.Decoder(list[Frame]).decode


class PackedFrames(Sequence[Frame]):
    """Frames stored as MessagePack, one after the other."""

    def __init__(self) -> None:
        self._data, self._offsets = bytearray(), array("q", [0])

    def add(self, frame: Frame) -> int:
        """Append the frame, and return its index."""
        _encode_into(frame, self._data, -1)
        self._offsets.append(len(self._data))
        return len(self._offsets) - 2

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        return _decode(self._data[self._offsets[index] : self._offsets[index + 1]])

    def __iter__(self) -> Iterator[Frame]:
        return chain.from_iterable(map(self._block, range(0, len(self), _BLOCK)))

    def mentions(self, text: str) -> bool:
        """Return False if no field of any frame contains the text. It decodes nothing."""
        return text.encode() in self._data

    def take(self, indexes: NDArray[Any]) -> list[Frame]:
        offsets = np.asarray(self._offsets)
        items = map(slice, offsets[indexes].tolist(), offsets[indexes + 1].tolist())
        return _decode_items(len(indexes), b"".join(map(self._data.__getitem__, items)))

    def _block(self, start: int) -> list[Frame]:
        end = min(start + _BLOCK, len(self))
        return _decode_items(end - start, self._data[self._offsets[start] : self._offsets[end]])


class SelectedFrames(Sequence[Frame]):
    """A view of the frames at some indexes."""

    def __init__(self, frames: Sequence[Frame], indexes: NDArray[Any]) -> None:
        self._frames, self._indexes = frames, indexes

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: Any) -> Any:
        return self._frames[self._indexes[index]]

    def __iter__(self) -> Iterator[Frame]:
        if not isinstance(self._frames, PackedFrames):
            return map(self._frames.__getitem__, self._indexes.data)
        blocks = (self._indexes[start : start + _BLOCK] for start in range(0, len(self), _BLOCK))
        return chain.from_iterable(map(self._frames.take, blocks))

    def at(self, indexes: NDArray[Any]) -> "SelectedFrames":
        return SelectedFrames(self._frames, self._indexes[indexes])


def _decode_items(count: int, items: bytes | bytearray) -> list[Frame]:
    return _decode_many(_ARRAY + count.to_bytes(4) + items)
