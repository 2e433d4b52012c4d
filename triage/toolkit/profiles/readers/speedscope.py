"""Reads the speedscope format, written by py-spy, rbspy and dotnet-trace."""

from dataclasses import replace
from operator import attrgetter
from typing import Literal

import numpy as np
from msgspec import Raw, Struct
from msgspec.json import decode

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import MILLISECONDS_IN, Frame, Recording, Thread
from triage.toolkit.profiles.parsing.frame_strings import parse_frame, source_frame
from triage.toolkit.profiles.parsing.nested_calls import CallPairer, nested_thread
from triage.toolkit.profiles.parsing.pseudo_frames import without_pseudo_frames
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder
from triage.toolkit.profiles.source_locations import ANONYMOUS


class _Frame(Struct):
    name: str
    file: str | None = None
    line: int | None = None
    col: int | None = None

    def frame(self) -> Frame:
        if not self.file:
            return parse_frame(self.name or ANONYMOUS)
        return source_frame(self.name or ANONYMOUS, self.file, self.line or 0, self.col or 0)


class _Shared(Struct):
    frames: list[_Frame]


class _Event(Struct, gc=False):
    type: Literal["O", "C"]
    at: float
    frame: int


class _Profile(Struct, rename="camel"):
    type: Literal["sampled", "evented"]
    name: str | None = None
    unit: str = "none"
    end_value: float = 0
    samples: Raw = Raw(b"[]")
    weights: list[float] | None = None
    events: Raw = Raw(b"[]")


def recognises(source: ProfileSource) -> bool:
    return {"profiles", "shared"} <= source.members.keys()


def read(source: ProfileSource) -> Recording:
    listed = decode(source.members["shared"], type=_Shared).frames
    frames = dict(enumerate(each.frame() for each in listed))
    profiles = decode(source.members["profiles"], type=list[_Profile])
    unit = profiles[0].unit if profiles else "none"
    alike = [
        each for each in profiles if each.unit == unit or {each.unit, unit} <= {*MILLISECONDS_IN}
    ]
    left_out = "The file has profiles in several units; only those like the first are read."
    return Recording(
        "speedscope",
        (_thread(profile, frames, unit) for profile in alike),
        unit="samples" if unit == "none" else unit,
        milliseconds_per_weight=MILLISECONDS_IN.get(unit),
        notes=[left_out] if len(alike) < len(profiles) else [],
    )


def _thread(profile: _Profile, frames: dict[int, Frame], unit: str) -> Thread:
    thread = (_sampled_thread if profile.type == "sampled" else _evented_thread)(profile, frames)
    if profile.unit != unit and thread.weights is not None:
        scale = MILLISECONDS_IN[profile.unit] / MILLISECONDS_IN[unit]
        thread = replace(thread, weights=thread.weights * scale)
    return replace(thread, is_main="MainThread" in (profile.name or ""))


def _sampled_thread(profile: _Profile, frames: dict[int, Frame]) -> Thread:
    builder, rows = StackBuilder(), decode(profile.samples, type=list[tuple[int, ...]])
    stack_of = {row: builder.stack(frames[index] for index in row) for row in dict.fromkeys(rows)}
    samples = np.array([stack_of[row] for row in rows], np.int32)
    weights = None if profile.weights is None else np.array(profile.weights, np.float64)
    if weights is not None and len(weights) != len(samples):
        # rbspy writes weights for samples that it dropped. If all are equal, any will do.
        if len(weights) < len(samples) or weights.min() != weights.max():
            raise InputError(
                f"The profile has {len(weights):,} weights for {len(samples):,} samples, "
                "and does not say which belong together."
            )
        weights = weights[: len(samples)]
    return without_pseudo_frames(Thread(profile.name, builder.build(), samples, weights))


def _evented_thread(profile: _Profile, frames: dict[int, Frame]) -> Thread:
    pairing, events = CallPairer(), decode(profile.events, type=list[_Event])
    events.sort(key=attrgetter("at"))
    events.reverse()
    last_moment = max(profile.end_value, events[0].at) if events else 0
    while events:  # Popping frees each event as soon as it is used.
        event = events.pop()
        if event.type == "O":
            pairing.begin(event.frame, frames[event.frame], event.at)
        else:
            pairing.end(event.frame, event.at)
    return nested_thread(profile.name, pairing.finish(last_moment))
