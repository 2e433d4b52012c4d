"""Makes the Firefox profiles that `profiles.toml` describes, as the browser would save them."""

import gzip
import json
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

_TASKS = 12
_COLOURS = {
    "Idle": "transparent",
    "Other": "grey",
    "Layout": "purple",
    "JavaScript": "yellow",
    "GC / CC": "orange",
    "Graphics": "green",
    "DOM": "blue",
}
_CALL = re.compile(r"(?P<indent> *)(?P<function>.+) \[(?P<category>.+)\] ?(?P<own>\d*)")

# Each frame's function and category, root first.
_Stack = tuple[tuple[str, str], ...]

_LOOP: _Stack = (("(root)", "Other"), ("nsThread::ProcessNextEvent", "Other"))
_WAIT: _Stack = (*_LOOP, ("mozilla::ThreadEventQueue::GetEvent::Wait", "Idle"))


class _Thread(BaseModel):
    name: str
    process: str
    pause: int
    task: str


class SampleProfile(BaseModel):
    description: str
    threads: list[_Thread]

    def content(self) -> bytes:
        meta = {
            "version": 27,
            "product": "Firefox",
            "interval": 1,
            "startTime": 0,
            "shutdownTime": None,
            "processType": 0,
            "stackwalk": 1,
            "presymbolicated": True,
            "markerSchema": [],
            "categories": [
                {"name": name, "color": colour, "subcategories": ["Other"]}
                for name, colour in _COLOURS.items()
            ],
        }
        threads = [_thread_json(thread, number) for number, thread in enumerate(self.threads, 1)]
        profile = {"meta": meta, "libs": [], "pausedRanges": [], "processes": []}
        return gzip.compress(json.dumps(profile | {"threads": threads}).encode(), mtime=0)


def sample_profile(name: str) -> SampleProfile:
    text = files(__package__).joinpath("profiles.toml").read_text(encoding="utf-8")
    return SampleProfile.model_validate(tomllib.loads(text)[name])


def _calls(task: str) -> Iterator[tuple[_Stack, int]]:
    stack = _LOOP
    for call in _CALL.finditer(task):
        depth = len(_LOOP) + len(call["indent"]) // 2
        stack = (*stack[:depth], (call["function"], call["category"]))
        yield stack, int(call["own"] or 0)


def _thread_json(thread: _Thread, number: int) -> dict[str, Any]:
    rng = random.Random(number)  # noqa: S311
    samples: list[_Stack] = []
    tasks = []
    for _ in range(_TASKS):
        start, pace = len(samples), rng.uniform(0.7, 1.3)
        for stack, own in _calls(thread.task):
            samples += [stack] * round(own * pace * rng.uniform(0.8, 1.2))
        tasks.append((start, len(samples)))
        samples += [_WAIT] * thread.pause
    is_parent = thread.process == "Parent Process"
    return {
        "name": thread.name,
        "processName": thread.process,
        "processType": "default" if is_parent else "tab",
        "pid": 1 if is_parent else number,
        "tid": number,
        "registerTime": 0,
        "unregisterTime": None,
        **_tables(samples, tasks),
    }


def _tables(samples: list[_Stack], tasks: list[tuple[int, int]]) -> dict[str, Any]:
    prefixes = (stack[: end + 1] for stack in dict.fromkeys(samples) for end in range(len(stack)))
    stacks = {stack: index for index, stack in enumerate(dict.fromkeys(prefixes))}
    frames = list(dict.fromkeys(stack[-1] for stack in stacks))
    categories = list(_COLOURS)
    return {
        "stringTable": [*(function for function, _ in frames), "Runnable"],
        "frameTable": _table(
            "location relevantForJS innerWindowID implementation line column category subcategory",
            [
                (index, False, 0, None, None, None, categories.index(category), 0)
                for index, (_, category) in enumerate(frames)
            ],
        ),
        "stackTable": _table(
            "prefix frame", [(stacks.get(stack[:-1]), frames.index(stack[-1])) for stack in stacks]
        ),
        "samples": _table(
            "stack time eventDelay", [(stacks[each], time, 0) for time, each in enumerate(samples)]
        ),
        "markers": _table(
            "name startTime endTime phase category data",
            [(len(frames), start, end, 1, 1, None) for start, end in tasks],
        ),
    }


def _table(columns: str, rows: Sequence[tuple[object, ...]]) -> dict[str, Any]:
    return {"schema": {name: index for index, name in enumerate(columns.split())}, "data": rows}
