"""Reads pprof's Protocol Buffers format, written by Go, gperftools and many others."""

from contextlib import suppress
from itertools import islice

import numpy as np

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.profiles.model import (
    GC,
    MILLISECONDS_IN,
    Frame,
    Recording,
    Thread,
)
from triage.toolkit.profiles.parsing.protobuf import ProtobufMessage, iter_fields
from triage.toolkit.profiles.parsing.source import ProfileSource, choose_event
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder
from triage.toolkit.profiles.source_locations import ANONYMOUS, encode_position, is_anonymous

# The numbers of the fields of `Profile` in profile.proto.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = range(1, 7)
_PERIOD_TYPE, _PERIOD, _DEFAULT_TYPE, _LAST_FIELD = 11, 12, 14, 15
_MESSAGES = {_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING, _PERIOD_TYPE}
# The format has no magic number, so this many leading fields must have the right type.
_FIELDS_TRIED = 6
_SAMPLES = ("sample", "samples")
# In any other sample type, such as Go's "delay", waiting is what is being measured.
_RUNNING_TIME = ("cpu", "wall", "time", *_SAMPLES)


def recognises(source: ProfileSource) -> bool:
    if source.is_plain_text or source.is_json:
        return False
    with suppress(InputError, KeyError):
        fields = list(islice(iter_fields(source.head), _FIELDS_TRIED))
        return len(fields) == _FIELDS_TRIED and all(
            0 < number <= _LAST_FIELD
            and (number == 13 or (number in _MESSAGES) == isinstance(value, bytes))
            for number, value in fields
        )
    return False


def read(source: ProfileSource) -> Recording:
    profile = ProtobufMessage(source.data[:])
    strings = [text.decode(errors="replace") for text in profile.strings(_STRING)]
    types = [(strings[t.number(1)], strings[t.number(2)]) for t in profile.messages(_SAMPLE_TYPE)]
    kinds, default = [kind for kind, _ in types], strings[profile.number(_DEFAULT_TYPE)]
    # The same default as in pprof.
    default = default if default and default in kinds else kinds[-1]
    event, notes = choose_event(kinds, default, source.event)
    column = len(kinds) - 1 - kinds[::-1].index(event)
    counted = next((i for i, kind in enumerate(kinds) if kind in _SAMPLES), column)
    builder = StackBuilder()
    locations = {
        key: list(map(builder.number, frames))
        for key, frames in _locations(profile, strings).items()
    }
    samples, weights, counts = [], [], []
    for sample in profile.messages(_SAMPLE):
        frames = (frame for key in reversed(sample.numbers(1)) for frame in locations[key])
        samples.append(builder.numbered_stack(frames))
        values = sample.numbers(2)
        weights.append(values[column])
        counts.append(values[counted])
    thread = Thread(
        None,
        builder.build(),
        np.array(samples, np.int32),
        np.array(weights, float),
        counts=None if counted == column else np.array(counts, float),
    )
    unit, milliseconds = _unit(profile, strings, *types[column])
    can_wait = None if event in _RUNNING_TIME else False
    return Recording("pprof", [thread], None, unit, milliseconds, notes, event, can_wait)


def _unit(
    profile: ProtobufMessage, strings: list[str], kind: str, unit: str
) -> tuple[str, float | None]:
    if unit != "count":
        return shorten(unit, 40), MILLISECONDS_IN.get(unit)
    if kind not in _SAMPLES:
        return shorten(kind, 40), None
    period = next(profile.messages(_PERIOD_TYPE), None)
    scale = MILLISECONDS_IN.get(strings[period.number(2)], 0) if period else 0
    return "samples", scale * profile.number(_PERIOD) or None


def _locations(profile: ProtobufMessage, strings: list[str]) -> dict[int, list[Frame]]:
    """Return each location's frames, caller first. It has several if calls were inlined."""
    libraries = {
        mapping.number(1): strings[mapping.number(5)].rpartition("/")[2]
        for mapping in profile.messages(_MAPPING)
    }
    functions = {
        each.number(1): (strings[each.number(2)], strings[each.number(4)], each.number(5))
        for each in profile.messages(_FUNCTION)
    }
    locations = {}
    for location in profile.messages(_LOCATION):
        library = libraries.get(location.number(2), "")
        lines = [line for line in location.messages(4) if line.number(1)]
        frames = [_frame(*functions[line.number(1)], line, library) for line in reversed(lines)]
        address = f"{location.number(3) % 2**64:#x}"
        locations[location.number(1)] = frames or [Frame(address, library=library)]
    return locations


def _frame(name: str, file: str, first_line: int, line: ProtobufMessage, library: str) -> Frame:
    name, number = name or ANONYMOUS, first_line or line.number(2)
    start = encode_position(number) if first_line or is_anonymous(name) else 0
    category = GC if name == "Garbage Collection" else ""
    return Frame(name, file, library, category, line=number, start=start)
