"""Serialises and compresses a report's parts for storage.

Each is a byte for the layout's version, and then MessagePack, compressed as XZ. What a release has
stored must stay readable, so a new layout takes a new version.
"""

import lzma
import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import TypeVar

from msgspec import Struct, msgpack
from msgspec.structs import replace

from triage.lib.errors import WorkError
from triage.toolkit.reports.model import EventLog, EventType, LogEntry, Report

T = TypeVar("T")

_VERSION = b"\x01"
_LARGEST_EXACT = 2**53
_MAX_DECIMALS = 15
_WORD = 8
# The thorough search takes a second for each two megabytes, which an upload would wait for.
_THOROUGH_BELOW = 1_000_000
_WINDOW = 1 << 20


class _Columns(Struct, array_like=True):
    """Logs stored by column and delta-encoded, which compresses better."""

    benchmarks: list[str]
    lengths: list[int]
    names: list[str]
    # For each entry, the index of its event's name.
    events: list[int]
    # For each name, the time from the entry before to each of its entries, and their values.
    waits: list[list[int]]
    values: list[list[int | float | str | None]]


class _Scale(Struct, array_like=True):
    """How a result's samples are written: as floats, or as whole steps up from the lowest."""

    count: int
    decimals: int | None = None
    lowest: int = 0


class _Outline(Struct, array_like=True):
    report: Report
    scales: list[_Scale]
    # Eight bytes a sample: all first bytes, then all second ones, and so on.
    planes: bytes


def pack(value: object) -> bytes:
    plain = msgpack.encode(value)
    preset = 6 if len(plain) < _THOROUGH_BELOW else 0
    filters = [{"id": lzma.FILTER_LZMA2, "preset": preset, "dict_size": _WINDOW, "pb": 0}]
    return _VERSION + lzma.compress(plain, check=lzma.CHECK_CRC32, filters=filters)


def unpack(packed: bytes, kind: type[T]) -> T:
    if not packed.startswith(_VERSION):
        raise WorkError("The report was stored by a newer version.")
    return msgpack.decode(lzma.decompress(packed[1:]), type=kind)


def pack_outline(report: Report) -> bytes:
    """Pack samples as scaled integers where possible: floats would take more room than text."""
    scales = [_scale_of(result.samples) for result in report.results]
    words = b"".join(map(_as_words, (result.samples for result in report.results), scales))
    bare = replace(report, results=[replace(result, samples=()) for result in report.results])
    return pack(_Outline(bare, scales, b"".join(words[byte::_WORD] for byte in range(_WORD))))


def unpack_outline(packed: bytes) -> Report:
    outline = unpack(packed, _Outline)
    words, count = bytearray(len(outline.planes)), len(outline.planes) // _WORD
    for byte in range(_WORD):
        words[byte::_WORD] = outline.planes[byte * count : (byte + 1) * count]
    starts = accumulate((_WORD * scale.count for scale in outline.scales), initial=0)
    samples = map(_from_words, repeat(words), starts, outline.scales)
    pairs = zip(outline.report.results, samples, strict=True)
    results = [replace(result, samples=each) for result, each in pairs]
    return replace(outline.report, results=results)


def unpack_events(packed_outline: bytes) -> list[EventType]:
    return unpack(packed_outline, _Outline).report.events


def pack_logs(logs: list[EventLog]) -> bytes:
    entries = [entry for log in logs for entry in log.entries]
    indexes = {name: index for index, name in enumerate(dict.fromkeys(e.event for e in entries))}
    waits, values = defaultdict(list), defaultdict(list)
    for before, entry in pairwise([LogEntry(0, ""), *entries]):
        waits[entry.event].append(entry.microseconds - before.microseconds)
        values[entry.event].append(entry.value)
    columns = _Columns(
        benchmarks=[log.benchmark for log in logs],
        lengths=[len(log.entries) for log in logs],
        names=list(indexes),
        events=[indexes[entry.event] for entry in entries],
        waits=[waits[name] for name in indexes],
        values=[list(_delta_encode(values[name])) for name in indexes],
    )
    return pack(columns)


def unpack_logs(packed: bytes) -> list[EventLog]:
    columns = unpack(packed, _Columns)
    waits, values = list(map(iter, columns.waits)), list(map(_delta_decode, columns.values))
    times = accumulate(next(waits[event]) for event in columns.events)
    entries = [
        LogEntry(time, columns.names[event], next(values[event]))
        for time, event in zip(times, columns.events, strict=True)
    ]
    bounds = pairwise([0, *accumulate(columns.lengths)])
    return [
        EventLog(benchmark, entries[start:end])
        for benchmark, (start, end) in zip(columns.benchmarks, bounds, strict=True)
    ]


def _scale_of(samples: Sequence[float]) -> _Scale:
    largest = max(map(abs, samples), default=math.inf)
    for decimals in range(_MAX_DECIMALS + 1):
        factor = 10**decimals
        fits = largest * factor < _LARGEST_EXACT
        if fits and all(round(v * factor) / factor == v for v in samples):
            return _Scale(len(samples), decimals, round(min(samples) * factor))
    return _Scale(len(samples))


def _as_words(samples: Sequence[float], scale: _Scale) -> bytes:
    if scale.decimals is None:
        return struct.pack(f"<{scale.count}d", *samples)
    factor = 10**scale.decimals
    return struct.pack(f"<{scale.count}q", *(round(v * factor) - scale.lowest for v in samples))


def _from_words(words: bytearray, start: int, scale: _Scale) -> tuple[float, ...]:
    if scale.decimals is None:
        return struct.unpack_from(f"<{scale.count}d", words, start)
    factor, steps = 10**scale.decimals, struct.unpack_from(f"<{scale.count}q", words, start)
    return tuple((scale.lowest + step) / factor for step in steps)


def _delta_encode(values: Iterable[float | str | None]) -> Iterator[int | float | str | None]:
    """Delta-encode whole numbers as integers, and pass other values through."""
    last = 0
    for value in values:
        if value is None or isinstance(value, str):
            yield value
        elif abs(value) < _LARGEST_EXACT and value == int(value):
            yield int(value) - last
            last = int(value)
        else:
            yield float(value)


def _delta_decode(steps: Iterable[int | float | str | None]) -> Iterator[float | str | None]:
    last = 0
    for step in steps:
        if isinstance(step, int):
            last += step
            yield float(last)
        else:
            yield step
