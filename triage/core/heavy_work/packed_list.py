"""A long list of which a page decodes only the part that it shows."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar, overload

from msgspec import msgpack

from triage.lib.sequences import batched

T = TypeVar("T")

_BLOCK_SIZE = 100


class PackedList(Sequence[T]):
    """Keeps the items encoded in blocks, so it is also quick to pickle. `kind` is their type."""

    def __init__(self, items: Sequence[T], kind: Any) -> None:
        self._length, self._type = len(items), list[kind]
        self._blocks = [msgpack.encode(block) for block in batched(items, _BLOCK_SIZE)]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(self._block, range(len(self._blocks))))

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> list[T]: ...

    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, int):
            number, place = divmod(range(self._length)[index], _BLOCK_SIZE)
            return self._block(number)[place]
        places = [divmod(each, _BLOCK_SIZE) for each in range(self._length)[index]]
        blocks = {number: self._block(number) for number in {number for number, _ in places}}
        return [blocks[number][place] for number, place in places]

    def _block(self, number: int) -> list[T]:
        items: list[T] = msgpack.decode(self._blocks[number], type=self._type)
        return items
