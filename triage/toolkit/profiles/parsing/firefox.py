"""Code shared by the readers of Firefox's raw, processed and Cleopatra formats."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import GC, OTHER, SCRIPT, Flags, MarkerSpan, Numbers
from triage.toolkit.profiles.summary import FindingKind

INTERVAL, START, END = 1, 2, 3
MAIN_THREADS = ("GeckoMain", "Content")

# Before profiles listed their categories, a frame had one of these bits.
_OLD_CATEGORIES = {
    16: OTHER,
    32: "Layout",
    64: SCRIPT,
    128: GC,
    256: GC,
    512: "Network",
    1024: "Graphics",
    2048: OTHER,
    4096: OTHER,
}
# GCMajor and CC are left out: they span their slices and all that ran in between.
_MARKERS = {
    "LongTask": FindingKind.LONG_TASKS,
    "Runnable": FindingKind.LONG_TASKS,
    "GCSlice": FindingKind.GC,
    "GCMinor": FindingKind.GC,
    "CCSlice": FindingKind.GC,
    "ForgetSkippable": FindingKind.GC,
    "FileIO": FindingKind.SYNC_IO,
    "DiskIO": FindingKind.SYNC_IO,
}
# Only a synchronous message has a marker under its own name.
_SYNC_MESSAGE = re.compile(r"P\w+::Msg_\w+|Sync ?IPC")
_PER_MILLISECOND = {"ns": 1e6, "µs": 1e3, "us": 1e3}
# Being sampled costs a sleeping thread about this much of its time.
_SLEEPING_SHARE = 0.02


class _Category(Struct):
    name: str


class _Units(Struct):
    time: str = "ms"
    cpu: str = field(name="threadCPUDelta", default="")


class Versions(Struct, rename="camel"):
    """The fields of `meta` that can be read even in an unknown format version."""

    version: int | None = None
    preprocessed_profile_version: int | None = None


class Meta(Versions, rename="camel"):
    interval: float = 1
    categories: list[_Category] | None = None
    sample_units: _Units | None = None

    @property
    def category_names(self) -> dict[int, str]:
        if self.categories is None:
            return _OLD_CATEGORIES
        return {index: category.name for index, category in enumerate(self.categories)}

    def asleep(self, times: Numbers | None, cpu: Numbers | None) -> Flags | None:
        unit = self.sample_units.cpu if self.sample_units else ""
        if times is None or cpu is None or not unit or len(times) != len(cpu):
            return None
        asleep = cpu <= 0
        if unit in _PER_MILLISECOND:  # Windows counts cycles, where only zero is conclusive.
            allowance = np.diff(times)
            allowance *= _PER_MILLISECOND[unit] * _SLEEPING_SHARE
            asleep[1:] |= cpu[1:] < allowance
        return asleep


class Marker(NamedTuple):
    name: str
    phase: int
    start: float | None
    end: float | None


class OldPayload(Struct, rename="camel"):
    """A marker's payload, which held its times before markers had phases."""

    interval: object = None
    start_time: float | None = None
    end_time: float | None = None

    def marker(self, name: str, time: float | None) -> Marker:
        if self.interval in ("start", "end"):
            return Marker(name, START if self.interval == "start" else END, time, time)
        return Marker(name, INTERVAL, self.start_time, self.end_time)


def marker_kind(name: str) -> FindingKind | None:
    return _MARKERS.get(name) or (FindingKind.SYNC_IPC if _SYNC_MESSAGE.fullmatch(name) else None)


def spans_of(markers: Iterable[Marker]) -> Iterator[MarkerSpan]:
    begun: defaultdict[str, list[float | None]] = defaultdict(list)
    for name, phase, start, end in markers:
        if phase == START:
            begun[name].append(start)
        elif phase == INTERVAL or (phase == END and begun[name]):
            began = begun[name].pop() if phase == END else start
            if (kind := marker_kind(name)) and began is not None and end is not None:
                yield MarkerSpan(kind, began, end - began)


def require_known_version(kind: str, version: int | None, newest: int) -> None:
    """Raise `InputError` for a newer version, which may have changed what a column means."""
    if version is not None and version > newest:
        raise InputError(
            f"The file is a {kind} Firefox profile of version {version}, and the newest that can "
            f"be read is {newest}. Open it in the Firefox Profiler, or upgrade Perf Triage."
        )
