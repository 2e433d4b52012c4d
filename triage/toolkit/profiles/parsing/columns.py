"""Decodes the columns of a processed Firefox profile, from JSON or JsonSlabs (`.jslb`)."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
from msgspec import Raw
from msgspec.json import decode
from numpy.typing import NDArray

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import Indexes, Numbers
from triage.toolkit.profiles.parsing.source import ProfileSource

T = TypeVar("T")
Table = Mapping[str, Raw]

SLABS_MAGIC = b"\xdc\xdfJSLB"

# After the magic: the container's version, the number of slabs, and which of them is the root.
_HEADER = struct.Struct("<8xIII")
# A slab's type, offset and length in bytes.
_ENTRY = struct.Struct("<III")
_ARRAY_TYPES = ("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8", "<i8", "<u8")
_REFERENCE = re.compile(rb'\{\s*"\$s"\s*:\s*(\d+)\s*\}')
_COMMA = re.compile(b",")
# Numbers take five times as much memory as Python objects than as text, so parse in chunks.
_CHUNK_BYTES = 1 << 17
_LARGEST_INDEX = 2**31 - 1
_RELEASE_BYTES = 1 << 23


class ColumnDecoder:
    """A column decoder. In JsonSlabs, `{"$s": n}` refers to slab n, which is JSON or an array."""

    def __init__(self, source: ProfileSource) -> None:
        self._source, self._unreleased = source, 0
        self._slabs: list[tuple[int, memoryview]] = []
        self._root = self._open_slabs() if source.head.startswith(SLABS_MAGIC) else source.data

    @property
    def has_slabs(self) -> bool:
        return bool(self._slabs)

    def root(self, kind: type[T]) -> T:
        return decode(self._root, type=kind)

    def decode(self, value: Raw, kind: type[T]) -> T:
        decoded = decode(self._content(value)[1], type=kind)
        self._count_bytes_read(len(value))
        return decoded

    def slab(self, number: int, kind: type[T]) -> T:
        return decode(self._slabs[number][1], type=kind)

    def table(self, table: Table) -> Table:
        if self._slabs and "$s" in table:
            return self.slab(decode(table["$s"], type=int), dict[str, Raw])
        return table

    def indexes(self, column: Raw | None) -> Indexes | None:
        """Return integers, with -1 for null. Return None if the column is missing or null."""
        return self._array(column, np.int32, partial(_integers, {b"null": b"-1"}))

    def flags(self, column: Raw | None) -> Indexes | None:
        spellings = {b"true": b"1", b"false": b"0", b"null": b"0"}
        return self._array(column, np.int32, partial(_integers, spellings))

    def numbers(self, column: Raw | None) -> Numbers | None:
        """Return floats, with NaN for null."""
        return self._array(column, np.float64, _floats)

    def cells(self, column: Raw, rows: NDArray[np.intp]) -> list[float | None]:
        values = self.numbers(column)
        return [None] * len(rows) if values is None else list(values[rows].tolist())

    def _open_slabs(self) -> memoryview:
        data = memoryview(self._source.data)
        version, count, root = _HEADER.unpack_from(data)
        if version != 1:
            raise InputError(f"The file is in version {version} of JsonSlabs; we know only 1.")
        entries = data[_HEADER.size : _HEADER.size + count * _ENTRY.size]
        for kind, offset, length in _ENTRY.iter_unpack(entries):
            if offset + length > len(data):
                raise InputError("The file is cut short.")
            self._slabs.append((kind, data[offset : offset + length]))
        content: memoryview = self._slabs[root][1]
        return content

    def _content(self, value: Raw) -> tuple[str, memoryview]:
        """Return the value's element type, which is empty for JSON, and its bytes."""
        text = memoryview(value)
        if not (self._slabs and (reference := _REFERENCE.fullmatch(text))):
            return "", text
        kind, content = self._slabs[int(reference[1])]
        return _ARRAY_TYPES[kind] if kind < len(_ARRAY_TYPES) else "", content

    def _array(
        self, column: Raw | None, dtype: Any, parse: Callable[[bytes], NDArray[Any]]
    ) -> NDArray[Any] | None:
        if column is None:
            return None
        element, content = self._content(column)
        if element:
            return np.frombuffer(content, element).astype(dtype)
        if bytes(content[:4]) == b"null":
            return None
        # Each value takes two bytes or more. Pages that are never written cost nothing.
        array, count = np.empty(len(content) // 2, dtype), 0
        for values in map(parse, self._chunks(content)):
            array[count : count + len(values)] = values
            count += len(values)
        array.resize(count, refcheck=False)
        return array

    def _chunks(self, text: memoryview) -> Iterator[bytes]:
        start, opening = 0, b""
        while comma := _COMMA.search(text, start + _CHUNK_BYTES):
            yield b"".join((opening, text[start : comma.start()], b"]"))
            self._count_bytes_read(comma.end() - start)
            start, opening = comma.end(), b"["
        yield b"".join((opening, text[start:]))
        self._count_bytes_read(len(text) - start)

    def _count_bytes_read(self, size: int) -> None:
        self._unreleased += size
        if self._unreleased > _RELEASE_BYTES:
            self._source.release()
            self._unreleased = 0


def _integers(spellings: Mapping[bytes, bytes], chunk: bytes) -> NDArray[Any]:
    """Parse integers with NumPy, which is twice as fast as decoding JSON but validates less."""
    for word, number in spellings.items():
        if word[:1] in chunk:
            chunk = chunk.replace(word, number)
    if chunk.translate(None, b"0123456789,- \t\r\n") != b"[]":
        raise ValueError("A column of indexes holds something else.")
    text = chunk.strip()[1:-1].strip()
    values = np.fromstring(text, np.int64, sep=",") if text else np.empty(0, np.int64)
    if values.min(initial=0) < -_LARGEST_INDEX or values.max(initial=0) > _LARGEST_INDEX:
        raise OverflowError
    return values


def _floats(chunk: bytes) -> NDArray[Any]:
    values = decode(chunk, type=tuple[float | None, ...])
    if b"n" in chunk:
        return np.array(values, np.float64)
    return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))  # NumPy takes longer.
