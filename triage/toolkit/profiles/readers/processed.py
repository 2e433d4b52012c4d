"""Reads the processed format that the Firefox Profiler and samply save, as JSON or JsonSlabs."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from msgspec import Raw, Struct, ValidationError, field
from msgspec.json import decode
from numpy.typing import NDArray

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
from triage.toolkit.profiles.parsing.columns import SLABS_MAGIC, ColumnDecoder, Table
from triage.toolkit.profiles.parsing.firefox import Marker, Meta, OldPayload, Versions
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.readers import gecko
from triage.toolkit.profiles.source_locations import encode_position

NEWEST_VERSION = 75
# These are the largest files, and most can be recognised from their first bytes.
IS_ASKED_FIRST = True

_OPENING = re.compile(rb'\s*\{\s*"meta"')
_ABSENT = Raw(b"null")
_LIBRARY_RESOURCE = 1
# From version 71 in the table of frames, and 75 in that of functions, a cell holds a value only
# if its row has this bit in `flags`.
_FLAGS = {"lib": 2, "category": 4, "resource": 4, "source": 8, "lineNumber": 16, "columnNumber": 32}
_IS_SCRIPT = 1
# Twice as fast as `Frame._make`.
_new_frame: Callable[[tuple[Any, ...]], Frame] = partial(tuple.__new__, Frame)
_UNITS: dict[str, tuple[str, float | None]] = {
    "tracing-ms": ("milliseconds", 1),
    "bytes": ("bytes", None),
}


class _Tables(Struct, rename="camel"):
    """The tables of one thread, or those that all threads share."""

    string_array: Raw = _ABSENT
    stack_table: dict[str, Raw] | None = None
    frame_table: dict[str, Raw] = {}
    func_table: dict[str, Raw] = {}
    resource_table: dict[str, Raw] = {}
    sources: dict[str, Raw] = {}
    # In JsonSlabs, the slab that may hold all of these tables.
    slab: int | None = field(name="$s", default=None)


T = TypeVar("T", bound=_Tables)


class _Thread(_Tables):
    samples: dict[str, Raw] = {}
    markers: dict[str, Raw] = {}
    name: str | None = None
    process_name: str | None = None
    process_type: str | None = None
    is_main_thread: bool | None = None


class _Root(Struct):
    """The top-level object, with its columns left undecoded so that one pass finds them all."""

    meta: Raw
    threads: list[_Thread] | dict[str, int]
    shared: _Tables = field(default_factory=_Tables)
    libs: Raw = _ABSENT


class _AnyRoot(Struct):
    meta: Raw


class _Library(Struct):
    name: str = ""


def recognises(source: ProfileSource) -> bool:
    has_version_key = _OPENING.match(source.head) and b'"preprocessedProfileVersion"' in source.head
    if has_version_key or source.head.startswith(SLABS_MAGIC):
        return True
    if not {"meta", "threads"} <= source.members.keys():
        return False
    meta = decode(source.members["meta"], type=Versions)
    is_versioned = (meta.preprocessed_profile_version, meta.version) != (None, None)
    return is_versioned and not gecko.recognises(source)


def read(source: ProfileSource) -> Recording:
    profile = _Profile(ColumnDecoder(source))
    kinds = list(map(profile.weight_type, profile.threads))
    kind = next(filter(None, kinds), "samples")
    alike = [t for t, each in zip(profile.threads, kinds, strict=True) if each in ("", kind)]
    unit, milliseconds = _UNITS.get(kind, ("samples", profile.meta.interval))
    left_out = f"Its threads count different things; only those that count {unit} are read."
    source.release()
    return Recording(
        "firefox-processed-jslb" if profile.columns.has_slabs else "firefox-processed",
        map(profile.thread, alike),
        profile.meta.preprocessed_profile_version or 0,
        unit,
        milliseconds,
        [left_out] if len(alike) < len(kinds) else [],
    )


class _Profile:
    def __init__(self, columns: ColumnDecoder) -> None:
        self.columns = columns
        try:
            root = columns.root(_Root)
        except ValidationError:
            self._require_known(columns.root(_AnyRoot).meta)
            raise
        self._require_known(root.meta)
        self.meta, self._libs = columns.decode(root.meta, Meta), root.libs
        self._shared, threads = self._resolve_slab(root.shared), root.threads
        if isinstance(threads, dict):
            threads = columns.slab(threads["$s"], list[_Thread])
        self.threads = list(map(self._resolve_slab, threads))

    def _require_known(self, meta: Raw) -> None:
        version = self.columns.decode(meta, Versions).preprocessed_profile_version
        firefox.require_known_version("processed", version, NEWEST_VERSION)

    def _resolve_slab(self, tables: T) -> T:
        return tables if tables.slab is None else self.columns.slab(tables.slab, type(tables))

    def weight_type(self, thread: _Thread) -> str:
        """Return the thread's weight type, or "" if it has no samples."""
        samples = self.columns.table(thread.samples)
        if decode(samples.get("length", _ABSENT)) == 0:
            return ""
        return str(decode(samples.get("weightType", _ABSENT)) or "samples")

    def thread(self, thread: _Thread) -> Thread:
        strings = self._shared_strings if thread.string_array == _ABSENT else self._strings(thread)
        stacks = self._stacks(thread, strings) if thread.stack_table else self._shared_stacks
        samples = self.columns.table(thread.samples)
        times = self._times(samples)
        asleep = self.meta.asleep(times, self.columns.numbers(samples.get("threadCPUDelta")))
        return Thread(
            thread.name,
            stacks,
            self._required(samples, "stack"),
            weights=self.columns.numbers(samples.get("weight", samples.get("duration"))),
            times=times,
            asleep=asleep,
            spans=firefox.spans_of(self._markers(self.columns.table(thread.markers), strings)),
            process=thread.process_name or thread.process_type or "",
            is_main=thread.is_main_thread or thread.name in firefox.MAIN_THREADS,
        )

    @cached_property
    def _shared_strings(self) -> NDArray[Any]:
        return self._strings(self._shared)

    @cached_property
    def _shared_stacks(self) -> Stacks:
        return self._stacks(self._shared, self._shared_strings)

    @cached_property
    def _source_files(self) -> NDArray[Any]:
        names = self.columns.indexes(self.columns.table(self._shared.sources).get("filename"))
        return _texts([] if names is None else self._shared_strings[names].tolist())

    @cached_property
    def _libraries(self) -> NDArray[Any]:
        listed = self.columns.decode(self._libs, list[_Library])
        return _texts([library.name for library in listed])

    def _strings(self, tables: _Tables) -> NDArray[Any]:
        return _texts(self.columns.decode(tables.string_array, list[str]))

    def _times(self, samples: Table) -> Numbers | None:
        if (deltas := self.columns.numbers(samples.get("timeDeltas"))) is not None:
            return np.cumsum(deltas, out=deltas)
        return self.columns.numbers(samples.get("time"))

    def _stacks(self, tables: _Tables, strings: NDArray[Any]) -> Stacks:
        frames, frame_of_row = self._frames(tables, strings)
        table = self.columns.table(tables.stack_table or {})
        frame = frame_of_row[self._required(table, "frame")]
        if "prefixOffset" not in table:
            return Stacks(frames, frame, self._required(table, "prefix"))
        parent = self._required(table, "prefixOffset")
        is_root = parent == 0
        np.subtract(np.arange(len(parent), dtype=np.int32), parent, out=parent)
        parent[is_root] = NO_STACK
        return Stacks(frames, frame, parent)

    def _frames(self, tables: _Tables, strings: NDArray[Any]) -> tuple[list[Frame], Indexes]:
        """Return the frames and each row's frame. Rows of one function and category are merged."""
        rows = self.columns.table(tables.frame_table)
        functions = self.columns.table(tables.func_table)
        function = self._required(rows, "func")
        category = self._optional(rows, "category", len(function))
        key = (function.astype(np.int64) << 32) + category
        _, first, frame_of_row = np.unique(key, return_index=True, return_inverse=True)
        kept = function[first]
        names = self._required(functions, "name")
        files, libraries = self._places(tables, functions, len(names), strings)
        if "lib" in rows:
            # Only some of a function's frames may name its library.
            library, of_function = self._optional(rows, "lib", 0), np.full(len(names), -1)
            of_function[function[library >= 0]] = library[library >= 0]
            libraries = self._libraries[of_function]
        if "flags" in functions:
            is_script: Indexes | None = self._required(functions, "flags") & _IS_SCRIPT
        else:
            is_script = self.columns.flags(functions.get("isJS"))
        categories = self.meta.category_names
        columns = (
            strings[names[kept]].tolist(),
            files[kept].tolist(),
            libraries[kept].tolist(),
            [categories.get(index, "") for index in category[first].tolist()],
            [False] * len(kept) if is_script is None else (is_script[kept] > 0).tolist(),
            *self._positions(functions, len(names), kept),
            repeat("", len(kept)),
        )
        frames = list(map(_new_frame, zip(*columns, strict=True)))
        return frames, np.append(frame_of_row, -1).astype(np.int32)

    def _positions(self, functions: Table, count: int, kept: Indexes) -> tuple[list[int], ...]:
        """Return the line and the start of each of these functions."""
        lines = self._optional(functions, "lineNumber", count)[kept].clip(0)
        starts, known = [0] * len(kept), np.flatnonzero(lines)
        if len(known):
            columns = self._optional(functions, "columnNumber", count)[kept[known]].tolist()
            places = zip(known.tolist(), lines[known].tolist(), columns, strict=True)
            for row, line, column in places:
                starts[row] = encode_position(line, column)
        return lines.tolist(), starts

    def _places(
        self, tables: _Tables, functions: Table, count: int, strings: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return each function's file and library."""
        resources = self.columns.table(tables.resource_table)
        names = np.append(self._optional(resources, "name", 0), -1)
        is_library = self._optional(resources, "type", len(names) - 1) == _LIBRARY_RESOURCE
        is_library = np.append(is_library, False)
        resource = self._optional(functions, "resource", count)
        libraries = strings[np.where(is_library, names, -1)[resource]]
        if "source" in functions:
            return self._source_files[self._optional(functions, "source", count)], libraries
        if "fileName" in functions:
            return strings[self._required(functions, "fileName")], libraries
        return strings[np.where(is_library, -1, names)[resource]], libraries

    def _markers(self, table: Table, strings: NDArray[Any]) -> Iterator[Marker]:
        name = self._optional(table, "name", 0)
        relevant = [i for i in np.unique(name).tolist() if firefox.marker_kind(strings[i])]
        rows = np.flatnonzero(np.isin(name, relevant))
        if not len(rows):
            return
        names = strings[name[rows]].tolist()
        if "phase" in table:
            phases = self._required(table, "phase")[rows].tolist()
            starts, ends = (self.columns.cells(table[k], rows) for k in ("startTime", "endTime"))
            yield from map(Marker, names, phases, starts, ends)
            return
        payloads = self.columns.decode(table["data"], list[Raw])
        times = self.columns.cells(table["time"], rows)
        for row, each, time in zip(rows, names, times, strict=True):
            if payload := decode(payloads[row], type=OldPayload | None):
                yield payload.marker(each, time)

    def _required(self, table: Table, name: str) -> Indexes:
        if (column := self.columns.indexes(table[name])) is None:
            raise LookupError(name)
        return column

    def _optional(self, table: Table, name: str, length: int) -> Indexes:
        """Return a column, with -1 for missing values."""
        column = self.columns.indexes(table.get(name))
        if column is None:
            return np.full(length, -1, np.int32)
        if name in _FLAGS and "flags" in table:
            column[self._required(table, "flags") & _FLAGS[name] == 0] = -1
        return column


def _texts(texts: list[str]) -> NDArray[Any]:
    """Return an array of the strings in which the index -1 gives the empty string."""
    return np.array([*texts, ""], dtype=object)
