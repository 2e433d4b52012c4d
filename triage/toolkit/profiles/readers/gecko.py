"""Reads Firefox's raw (Gecko) profiles, including those inside old DevTools recordings."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec import Raw, Struct, convert, field
from msgspec.json import decode

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import (
    NO_STACK,
    Frame,
    Indexes,
    Numbers,
    Recording,
    Stacks,
    Thread,
)
from triage.toolkit.profiles.parsing import firefox
from triage.toolkit.profiles.parsing.firefox import Marker, Meta, OldPayload, Versions
from triage.toolkit.profiles.parsing.frame_strings import parse_frame
from triage.toolkit.profiles.parsing.source import ProfileSource

OLDEST_VERSION, NEWEST_VERSION = 3, 36

_NO_ROWS = Raw(b"[]")


class _Table(Struct):
    schema: dict[str, int] = {}
    data: Raw = _NO_ROWS


class _Rows:
    """A table read by column name, since columns move between versions and rows may be short."""

    def __init__(self, table: _Table) -> None:
        self._schema, self._rows = table.schema, decode(table.data, type=list[list[Any]])

    def values(self, name: str) -> list[Any]:
        position = self._schema.get(name, -1)
        return [row[position] if 0 <= position < len(row) else None for row in self._rows]

    def indexes(self, name: str) -> Indexes:
        return np.array([NO_STACK if v is None else v for v in self.values(name)], np.int32)

    def numbers(self, name: str) -> Numbers | None:
        return np.array(self.values(name), np.float64) if name in self._schema else None


class _Thread(Struct, rename="camel"):
    samples: _Table
    stack_table: _Table
    frame_table: _Table
    string_table: Raw
    markers: _Table = field(default_factory=_Table)
    name: str | None = None
    process_name: str | None = None
    process_type: str | None = None


class _Library(Struct):
    start: int
    end: int
    name: str = ""


class _Process(Struct):
    meta: Meta
    # Up to version 4, child processes are among the threads, as strings of JSON.
    threads: list[_Thread | str]
    # Up to version 3, this is a string of JSON too.
    libs: list[_Library] | str = []
    processes: list["_Process"] = []


def recognises(source: ProfileSource) -> bool:
    members = _members(source)
    if not {"meta", "threads"} <= members.keys():
        return False
    meta = decode(members["meta"], type=Versions)
    # The oldest processed profiles also lack that version, but they have no `libs`.
    is_raw = meta.preprocessed_profile_version is None and meta.version is not None
    return is_raw and ("libs" in members or source.data.find(b'"stringArray"') < 0)


def read(source: ProfileSource) -> Recording:
    members = _members(source)
    version = decode(members["meta"], type=Versions).version or 0
    firefox.require_known_version("raw", version, NEWEST_VERSION)
    if version < OLDEST_VERSION:
        raise InputError(f"Raw Firefox profiles before version {OLDEST_VERSION} cannot be read.")
    is_wrapped = members is not source.members
    process = decode(source.members["profile"] if is_wrapped else source.data, type=_Process)
    return Recording(
        "gecko-in-devtools-recording" if is_wrapped else "gecko",
        _threads_of(process),
        version,
        milliseconds_per_weight=process.meta.interval,
    )


def _members(source: ProfileSource) -> Mapping[str, Raw]:
    inner = source.members.get("profile")
    if inner is None or "threads" in source.members or memoryview(inner)[0] != ord("{"):
        return source.members
    return decode(inner, type=dict[str, Raw])


def _threads_of(process: _Process) -> Iterator[Thread]:
    firefox.require_known_version("raw", process.meta.version, NEWEST_VERSION)
    libs = process.libs
    listed = decode(libs, type=list[_Library]) if isinstance(libs, str) else libs
    libraries = sorted(listed, key=lambda library: library.start)
    for thread in process.threads:
        if isinstance(thread, _Thread):
            yield _thread(thread, process.meta, libraries)
    embedded = (decode(each, type=_Process) for each in process.threads if isinstance(each, str))
    for child in (*embedded, *process.processes):
        yield from _threads_of(child)


def _thread(thread: _Thread, meta: Meta, libraries: list[_Library]) -> Thread:
    strings, names = decode(thread.string_table, type=list[str]), meta.category_names
    table = _Rows(thread.frame_table)
    rows = zip(table.values("location"), table.values("category"), strict=True)
    frames = [_frame(strings[text], names.get(category, ""), libraries) for text, category in rows]
    table = _Rows(thread.stack_table)
    stacks = Stacks(frames, table.indexes("frame"), table.indexes("prefix"))
    table = _Rows(thread.samples)
    times = table.numbers("time")
    return Thread(
        thread.name,
        stacks,
        table.indexes("stack"),
        times=times,
        asleep=meta.asleep(times, table.numbers("threadCPUDelta")),
        spans=firefox.spans_of(_markers(thread.markers, strings)),
        process=thread.process_name or thread.process_type or "",
        is_main=thread.name in firefox.MAIN_THREADS,
    )


def _frame(location: str, category: str, libraries: list[_Library]) -> Frame:
    if not location.startswith("0x"):
        return parse_frame(location, category, names_start=True)
    try:
        address = int(location, 16)
    except ValueError:
        return parse_frame(location, category)
    index = bisect_right(libraries, address, key=lambda library: library.start) - 1
    is_mapped = index >= 0 and address < libraries[index].end
    library = libraries[index].name.rpartition("/")[2] if is_mapped else ""
    return Frame(location, library=library, category=category)


def _markers(table: _Table, strings: list[str]) -> Iterator[Marker]:
    # A row at a time, since payloads are most of a profile.
    for text in decode(table.data, type=list[Raw]):
        cells = decode(text, type=list[Any])
        row = {
            key: cells[position] for key, position in table.schema.items() if position < len(cells)
        }
        if not firefox.marker_kind(name := strings[row["name"]]):
            continue
        if "phase" in row:
            yield Marker(name, row["phase"], row["startTime"], row["endTime"])
        else:
            yield convert(row.get("data") or {}, OldPayload).marker(name, row.get("time"))
