"""Reads profiles saved by Cleopatra, the predecessor of the Firefox Profiler."""

import re
from collections.abc import Iterator

import numpy as np
from msgspec import Raw, Struct, field
from msgspec.json import decode

from triage.toolkit.profiles.model import Frame, Recording, Thread
from triage.toolkit.profiles.parsing import firefox
from triage.toolkit.profiles.parsing.firefox import Meta, OldPayload
from triage.toolkit.profiles.parsing.frame_strings import parse_frame
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder

_OFFSET = re.compile(r" \+ \d+$")


class _Extra(Struct):
    time: float | None = None


class _Sample(Struct, rename="camel"):
    frames: list[int | str | None] = []
    extra_info: _Extra = field(default_factory=_Extra)


class _Marker(Struct):
    name: str
    time: float | None = None
    data: OldPayload | None = None


class _Thread(Struct):
    samples: Raw
    name: str | None = None
    markers: list[_Marker] = []


class _Threads(Struct):
    threads: dict[str, _Thread] | list[_Thread]


def recognises(source: ProfileSource) -> bool:
    return {"profileJSON", "symbolicationTable"} <= source.members.keys()


def read(source: ProfileSource) -> Recording:
    meta = decode(source.members.get("meta", b"{}"), type=Meta)
    table = decode(source.members["symbolicationTable"], type=dict[str, str] | list[str])
    symbols = table.items() if isinstance(table, dict) else enumerate(table)
    frames = {
        str(key): parse_frame(_OFFSET.sub("", symbol), names_start=True) for key, symbol in symbols
    }
    threads = (_thread(each, frames) for each in _threads_of(source.members["profileJSON"]))
    return Recording("cleopatra", threads, meta.version, milliseconds_per_weight=meta.interval)


def _threads_of(profile: Raw) -> Iterator[_Thread]:
    if memoryview(profile)[0] == ord("["):  # The oldest files have only the main thread.
        yield _Thread(profile, "GeckoMain")
        return
    threads = decode(profile, type=_Threads).threads
    yield from threads.values() if isinstance(threads, dict) else threads


def _thread(thread: _Thread, frames: dict[str, Frame]) -> Thread:
    samples = [each for each in decode(thread.samples, type=list[_Sample | None]) if each]
    builder = StackBuilder()
    stacks = [
        builder.stack(frames[str(key)] for key in sample.frames if key is not None)
        for sample in samples
    ]
    times = [sample.extra_info.time for sample in samples]
    markers = (each.data.marker(each.name, each.time) for each in thread.markers if each.data)
    return Thread(
        thread.name,
        builder.build(),
        np.array(stacks, np.int32),
        times=None if None in times else np.array(times, np.float64),
        spans=firefox.spans_of(markers),
        is_main=thread.name in firefox.MAIN_THREADS,
    )
