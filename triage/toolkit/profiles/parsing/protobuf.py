"""A Protocol Buffers decoder for the subset that pprof uses: integers and nested messages."""

from collections.abc import Iterator

from triage.lib.errors import InputError

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


class ProtobufMessage:
    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[int | bytes]] = {}
        for number, value in iter_fields(data):
            self._fields.setdefault(number, []).append(value)

    def number(self, field: int) -> int:
        return (self.numbers(field) or [0])[-1]

    def numbers(self, field: int) -> list[int]:
        """Return a repeated integer field, whether it is packed or not."""
        found = []
        for value in self._fields.get(field, ()):
            found += [value] if isinstance(value, int) else _read_packed(value)
        return found

    def strings(self, field: int) -> list[bytes]:
        return [value for value in self._fields.get(field, ()) if isinstance(value, bytes)]

    def messages(self, field: int) -> Iterator["ProtobufMessage"]:
        return map(ProtobufMessage, self.strings(field))


def iter_fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    offset = 0
    while offset < len(data):
        key, offset = _read_varint(data, offset)
        if key & 7 == _VARINT:
            value, offset = _read_varint(data, offset)
            yield key >> 3, value
            continue
        size, offset = (
            _read_varint(data, offset) if key & 7 == _BYTES else (_FIXED_SIZES[key & 7], offset)
        )
        if not 0 <= size <= len(data) - offset:
            raise InputError("The file is cut short.")
        yield key >> 3, data[offset : offset + size]
        offset += size


def _read_packed(data: bytes) -> list[int]:
    numbers, offset = [], 0
    while offset < len(data):
        number, offset = _read_varint(data, offset)
        numbers.append(number)
    return numbers


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the varint as a signed 64-bit integer, and the offset after it."""
    number = 0
    for count, byte in enumerate(data[offset : offset + _MAX_VARINT_BYTES]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number - (number >> 63 << 64), offset + count + 1
    raise InputError("The file is cut short or damaged.")
