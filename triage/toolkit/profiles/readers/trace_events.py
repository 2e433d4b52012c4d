"""Reads Chrome's trace event format: the sampled profiles, or else the timed events."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

from msgspec import Raw, Struct, ValidationError, field
from msgspec.json import decode

from triage.lib.text import pluralize
from triage.toolkit.profiles.model import Frame, MarkerSpan, Recording, Thread
from triage.toolkit.profiles.parsing.frame_strings import parse_frame, source_frame
from triage.toolkit.profiles.parsing.nested_calls import CallPairer, Slice, nested_thread
from triage.toolkit.profiles.parsing.pseudo_frames import without_pseudo_frames
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.v8 import CallFrame, CpuProfile, Node, mean_interval
from triage.toolkit.profiles.source_locations import ANONYMOUS
from triage.toolkit.profiles.summary import FindingKind

_Id = int | str | None

_PHASE = re.compile(rb'"ph"\s*:\s*"')
_HAS_LINE = re.compile(rb'"line"\s*:')
_FRAME_CACHE_SIZE = 100_000
_KINDS = {"RunTask": FindingKind.LONG_TASKS, "MinorGC": FindingKind.GC, "MajorGC": FindingKind.GC}
_SCRIPT_EVENTS = {"FunctionCall", "EvaluateScript", "RunMicrotasks", "v8.evaluateModule"}
_LAYOUT_EVENTS = {"Layout", "UpdateLayoutTree", "RecalculateStyles"}
_MAIN_THREADS = ("CrRendererMain", "CrBrowserMain", "JavaScriptMainThread")


class _Event(Struct, gc=False):
    name: str = ""
    ph: str = ""
    cat: str = ""
    pid: _Id = None
    tid: _Id = None
    id: _Id = None
    ts: float = 0
    dur: float | None = None
    # The duration on the thread's own clock.
    tdur: float | None = None
    args: Raw = Raw(b"{}")

    @property
    def length(self) -> float:
        return (self.tdur or 0) if self.dur is None else self.dur


class _Data(Struct, rename="camel"):
    start_time: float = 0
    cpu_profile: CpuProfile = field(default_factory=CpuProfile)
    time_deltas: list[float] = []


class _Arguments(Struct):
    name: str = ""
    data: _Data = field(default_factory=_Data)


class _Location(Struct, rename="camel"):
    """A call's source location, as py-spy and Hermes write it."""

    filename: str | None = None
    url: str | None = None
    # The line that ran.
    line: int | None = None
    func_line: int | None = None
    func_column: int | None = None


class _StackFrame(_Location, rename="camel"):
    name: str = ""
    parent: int | None = None

    def call_frame(self) -> CallFrame:
        frame = parse_frame(self.name)
        line = self.func_line or (frame.line if frame.function == ANONYMOUS else 0)
        return CallFrame(frame.function, frame.file, line - 1, (self.func_column or 0) - 1)


class _Sample(Struct):
    sf: int
    ts: float
    pid: _Id = None
    tid: _Id = None


def recognises(source: ProfileSource) -> bool:
    if source.is_json_array:
        return bool(_PHASE.search(source.head))
    return "traceEvents" in source.members


def read(source: ProfileSource) -> Recording:
    trace = _Trace(decode(_event_list(source), type=list[_Event], strict=False))
    if {"samples", "stackFrames"} <= source.members.keys():
        _add_listed_samples(trace, source)
    if any(profile.nodes for _, profile in trace.profiles.values()):
        interval = mean_interval([profile for _, profile in trace.profiles.values()])
        return Recording("chrome-trace-events", trace.sampled(), milliseconds_per_weight=interval)
    notes = ["The trace has no sampled profile, so its timed events stand for functions."]
    threads = list(trace.timed())
    if trace.unpaired:
        notes.append(
            f"It has {pluralize(trace.unpaired, 'event')} without a partner. Such an end is "
            "left out, and such a begin lasts as long as its caller or the trace."
        )
    return Recording("chrome-trace-events", threads, None, "microseconds", 0.001, notes)


def _event_list(source: ProfileSource) -> memoryview:
    if not source.is_json_array:
        return memoryview(source.members["traceEvents"])
    # The format allows a missing closing bracket, for programs that may be killed.
    if source.data[-64:].rstrip().endswith(b"]"):
        return memoryview(source.data)
    return memoryview(source.data[:].rstrip().removesuffix(b",") + b"]")


class _Trace:
    def __init__(self, events: list[_Event]) -> None:
        # Maps (process, profile ID) to (thread, profile).
        self.profiles: dict[tuple[_Id, _Id], tuple[_Id, CpuProfile]] = {}
        self._names: dict[tuple[_Id, _Id], str] = {}
        self._processes: dict[_Id, str] = {}
        self._timed: defaultdict[tuple[_Id, _Id], list[_Event]] = defaultdict(list)
        self.unpaired = 0
        # An end event may repeat its call's duration.
        ends = (each.ts + each.length * (each.ph != "E") for each in events if each.ph != "M")
        self._end = max(ends, default=0)
        for event in events:
            if event.name in ("Profile", "CpuProfile") and event.ph in ("P", "I"):
                self._begin_profile(event)
            elif event.ph in ("X", "B", "E"):
                self._timed[event.pid, event.tid].append(event)
            elif event.name == "thread_name":
                self._names[event.pid, event.tid] = decode(event.args, type=_Arguments).name
            elif event.name == "process_name":
                self._processes[event.pid] = decode(event.args, type=_Arguments).name
        chunks = (event for event in events if event.name == "ProfileChunk")
        for event in sorted(chunks, key=lambda event: event.ts):
            self._add_chunk(event)

    def sampled(self) -> Iterator[Thread]:
        for (pid, _), (tid, profile) in self.profiles.items():
            thread = without_pseudo_frames(profile.thread(may_have_gaps=True))
            yield self._label_thread(thread, pid, tid, self._slices(pid, tid))

    def timed(self) -> Iterator[Thread]:
        for pid, tid in self._timed:
            slices = self._slices(pid, tid)
            yield self._label_thread(nested_thread(None, slices), pid, tid, slices)

    def _slices(self, pid: _Id, tid: _Id) -> list[Slice]:
        pairing = CallPairer()
        for event in sorted(self._timed.get((pid, tid), ()), key=attrgetter("ts")):
            if event.ph == "E":
                pairing.end(event.name or None, event.ts)
                continue
            place = bytes(event.args) if _HAS_LINE.search(event.args) else b""
            frame = _frame(event.name, event.cat, place)
            if event.ph == "B":
                pairing.begin(event.name, frame, event.ts, event.length)
            else:
                pairing.slices.append(Slice(event.ts, event.ts + event.length, frame))
        slices = pairing.finish(self._end)
        self.unpaired += pairing.stray_ends + sum(not each.has_end for each in slices)
        return slices

    def _label_thread(self, thread: Thread, pid: _Id, tid: _Id, slices: list[Slice]) -> Thread:
        name = self._names.get((pid, tid))
        return replace(
            thread,
            name=name,
            process=self._processes.get(pid, ""),
            is_main=name in _MAIN_THREADS or (name is None and thread.is_main),
            spans=list(_spans(slices)),
        )

    def _begin_profile(self, event: _Event) -> None:
        data = decode(event.args, type=_Arguments).data
        data.cpu_profile.start_time = data.cpu_profile.start_time or data.start_time or event.ts
        profile_id = event.tid if event.id is None else event.id
        self.profiles[event.pid, profile_id] = event.tid, data.cpu_profile

    def _add_chunk(self, event: _Event) -> None:
        if (event.pid, event.id) in self.profiles:
            profile = self.profiles[event.pid, event.id][1]
            data = decode(event.args, type=_Arguments).data
            profile.nodes += data.cpu_profile.nodes
            profile.samples += data.cpu_profile.samples
            profile.time_deltas += data.time_deltas


def _add_listed_samples(trace: _Trace, source: ProfileSource) -> None:
    """Add the samples that Hermes and others store next to the events."""
    frames = decode(source.members["stackFrames"], type=dict[int, _StackFrame], strict=False)
    nodes = [Node(key, each.call_frame(), parent=each.parent) for key, each in frames.items()]
    times: dict[tuple[_Id, _Id], float] = {}
    for sample in decode(source.members["samples"], type=list[_Sample], strict=False):
        thread = sample.pid, sample.tid
        profile = trace.profiles.setdefault(thread, (sample.tid, CpuProfile(nodes)))[1]
        profile.samples.append(sample.sf)
        profile.time_deltas.append(sample.ts - times.get(thread, 0))
        times[thread] = sample.ts


@lru_cache(_FRAME_CACHE_SIZE)
def _frame(name: str, categories: str, arguments: bytes) -> Frame:
    category = categories.partition(",")[0].removeprefix("disabled-by-default-")
    place = _Location()
    with suppress(ValidationError):  # Other programs may use these argument names differently.
        place = decode(arguments or b"{}", type=_Location, strict=False)
    if file := place.filename or place.url:
        line, column = place.func_line or place.line or 0, place.func_column or 0
        frame = source_frame(name, file, line, column, names_start=bool(place.func_line))
        return frame._replace(category=category)
    # VizTracer writes "run (app.py:3)". Other names are free text.
    if name.endswith(")"):
        return parse_frame(name, category, names_start=True)
    return Frame(name or ANONYMOUS, category=category)


def _spans(slices: list[Slice]) -> Iterator[MarkerSpan]:
    script_end = -math.inf
    for each in slices:
        start, end, name = each.start, each.end, each.frame.function
        if name in _SCRIPT_EVENTS:
            script_end = max(script_end, end)
        is_forced = name in _LAYOUT_EVENTS and start < script_end
        if kind := FindingKind.FORCED_LAYOUT if is_forced else _KINDS.get(name):
            yield MarkerSpan(kind, start / 1000, (end - start) / 1000)
