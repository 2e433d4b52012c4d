"""Reads Linux `perf script` output: a line per sample, then its frames, innermost first."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.profiles.activities import is_launcher
from triage.toolkit.profiles.model import Frame, Recording, Stacks, Thread
from triage.toolkit.profiles.parsing.perf_frames import FRAME, parse_perf_frame, separate_namesakes
from triage.toolkit.profiles.parsing.source import ProfileSource, choose_event
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder

# A command's name may hold spaces and digits. `-F` may leave out other fields than the tid.
_SAMPLE = re.compile(
    r"""\ *+(?:(?P<command>\S(?:(?!\d\.\d+:).){0,63}?)\s++)?
    (?:(?P<pid>-?\d++)/)?(?P<tid>-?\d++)(?:\s++|$)(?:\[-?\d++\]\s*+)?(?:[KUHGgMESp]{1,3}\s++)?
    (?:(?P<time>\d++\.\d++):\s*+|(?=(?:\d++\s++)?[a-z][\w/=,.:-]*:(?:\s|$))|$)
    (?:(?:(?P<period>\d++)\s++)?(?P<event>[a-zA-Z]\S*):(?:\s++|$))?(?P<rest>.*)""",
    re.VERBOSE | re.ASCII,
)
# "cpu_core/cycles/ppu" or "cycles:ppu". A tracepoint, such as "sched:sched_switch", is all name.
_EVENT = re.compile(r"(?:cpu/)?(?P<name>.*?)(?:[:/]+(?P<modifiers>[ukhpPGHSDIWeb]*))?")
_TERMS = re.compile(r"[/,](?:period|freq|call-graph)=[^/]*")
# The period of these is in nanoseconds.
_CLOCKS = ("cpu-clock", "task-clock")
_IDLE_TID = 0


@dataclass
class _Task:
    """One thread's samples of one event."""

    tid: int
    pid: str | None = None
    command: str | None = None
    samples: "array[int]" = field(default_factory=lambda: array("i"))
    times: "array[float]" = field(default_factory=lambda: array("d"))
    periods: "array[float]" = field(default_factory=lambda: array("d"))

    def thread(self, stacks: Stacks, first_tid: int, *, by_period: bool) -> Thread:
        """Build the thread. Without a PID (perf's default), the first thread counts as main."""
        count = len(self.samples)
        return Thread(
            self.command,
            stacks,
            np.array(self.samples, np.int32),
            weights=np.array(self.periods) if by_period else None,
            times=np.array(self.times) if len(self.times) == count else None,
            asleep=np.full(count, self.tid == _IDLE_TID),
            is_main=self.tid == (int(self.pid) if self.pid else first_tid),
            counts=np.ones(count) if by_period else None,
        )


def recognises(source: ProfileSource) -> bool:
    lines = source.first_lines[:20]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if (sample := _SAMPLE.fullmatch(line)) and not line.startswith("\t"):
            # A name and a number could as well be folded stacks, unless perf's tab comes next.
            indents = (" ", "\t") if sample["time"] or sample["event"] else "\t"
            is_followed = FRAME.fullmatch(following) and (
                following.startswith(indents) or (sample["event"] and following.endswith(")"))
            )
            if is_followed or (sample["event"] and FRAME.fullmatch(sample["rest"])):
                return True
    return False


def read(source: ProfileSource) -> Recording:
    builder, name_of = StackBuilder(), cache(_event_name)
    events: defaultdict[str, dict[str, _Task]] = defaultdict(dict)
    for sample, frames in _samples(source):
        of_event, tid = events[name_of(sample["event"] or "")], sample["tid"]
        task = of_event.get(tid) or of_event.setdefault(tid, _Task(int(tid)))
        task.command, task.pid = sample["command"], sample["pid"]
        task.samples.append(builder.stack(reversed(frames)))
        if sample["time"]:
            task.times.append(1000 * float(sample["time"]))
        if sample["period"]:
            task.periods.append(float(sample["period"]))
    if not events:
        raise InputError("The profile holds no samples.")
    default = max(events, key=lambda name: _preference(name, events[name].values()))
    event, notes = choose_event(list(events), default, name_of(source.event))
    tasks, stacks = events[event].values(), separate_namesakes(builder.build())
    unit, milliseconds = _unit(event, tasks)
    programs = [task for task in tasks if task.tid > _IDLE_TID and not is_launcher(task.command)]
    first_tid = min((task.tid for task in programs), default=-1)
    threads = [task.thread(stacks, first_tid, by_period=unit != "samples") for task in tasks]
    return Recording("linux-perf-script", threads, None, unit, milliseconds, notes, event, True)


def _event_name(spelling: str) -> str:
    """Return the event's name without sampling options, but with `:u` or `:k` if it has one."""
    found = _EVENT.fullmatch(_TERMS.sub("", spelling))
    if found is None:
        return spelling
    # A processor with two kinds of core lists each event once for each kind.
    name = found["name"].removeprefix("cpu_core/").removeprefix("cpu_atom/")
    levels = {"u", "k"}.intersection(found["modifiers"] or "")
    name = "cycles" if name == "cpu-cycles" else name
    return f"{name}:{levels.pop()}" if len(levels) == 1 else name


def _preference(event: str, tasks: Iterable[_Task]) -> tuple[bool, int]:
    """Return a sort key that prefers time or cycles, then the event with the most samples."""
    is_time = event.partition(":")[0] in (*_CLOCKS, "cycles")
    return is_time, sum(len(task.samples) for task in tasks)


def _unit(event: str, tasks: Collection[_Task]) -> tuple[str, float | None]:
    if any(len(task.periods) < len(task.samples) for task in tasks):
        return "samples", None
    if not event.startswith(_CLOCKS):
        return shorten(event.removesuffix(":u").removesuffix(":k"), 40) or "events", None
    shortest = min(min(task.periods) for task in tasks)
    is_steady = shortest == max(max(task.periods) for task in tasks)
    return ("samples", shortest / 1e6) if is_steady else ("nanoseconds", 1e-6)


def _samples(source: ProfileSource) -> Iterator[tuple[re.Match[str], list[Frame]]]:
    frame_of = cache(parse_perf_frame)
    sample, frames = None, list[Frame]()
    for line in source.lines():
        if not line or line.startswith("#") or "PERF_RECORD_" in line:
            continue
        if not line.startswith("\t") and (following := _SAMPLE.fullmatch(line)):
            if sample:
                yield sample, frames or _only_frame(sample, frame_of)
            sample, frames = following, []
        elif (line[0].isspace() or line.endswith(")")) and (frame := frame_of(line)):
            frames.append(frame)
    if source.data[-1:] not in b"\r\n)":
        raise InputError("The file is cut short.")
    if sample:
        yield sample, frames or _only_frame(sample, frame_of)


def _only_frame(sample: re.Match[str], frame_of: Callable[[str], Frame | None]) -> list[Frame]:
    """Return the frame on the sample's own line, where it is when recorded without `-g`."""
    frame = frame_of(sample["rest"]) if " " in sample["rest"] else None
    return [frame] if frame else []
