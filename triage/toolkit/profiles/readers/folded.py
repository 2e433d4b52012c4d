"""Reads folded stacks, the input of flame graphs: `main;parse;read 12` on each line."""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from triage.lib.errors import InputError
from triage.toolkit.profiles.frame_lists import PackedFrames
from triage.toolkit.profiles.model import Frame, Recording, Thread
from triage.toolkit.profiles.numbering import Numbering
from triage.toolkit.profiles.parsing.frame_strings import parse_frame
from triage.toolkit.profiles.parsing.pseudo_frames import without_pseudo_frames
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder
from triage.toolkit.profiles.readers import callgrind, perf_script

_WEIGHT = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
# Suffixes of stackcollapse-perf.pl and async-profiler: kernel, compiled, inlined, and the tiers.
_CATEGORIES = {"_[k]": "Kernel", "_[j]": "JIT", "_[i]": "", "_[0]": "", "_[1]": ""}


def recognises(source: ProfileSource) -> bool:
    rows = [_row(line) for line in source.first_lines]
    stacks = [row[0] for row in rows if row]
    # A log may end its lines in numbers too, but it has spaces where a stack has semicolons.
    has_calls = 2 * sum(";" in stack or " " not in stack for stack in stacks) > len(stacks)
    is_mostly = 2 * len(stacks) >= len(rows)
    is_other = callgrind.recognises(source) or perf_script.recognises(source)
    return has_calls and is_mostly and not is_other


def read(source: ProfileSource) -> Recording:
    # difffolded.pl writes the count before and the count after. A name may end in a number too.
    has_two_counts = all(_row(stack) for stack, _ in _rows(source) if stack)
    thread = _thread(source, has_two_counts)
    note = "Each line has two counts, as in a differential flame graph. The second, after, is read."
    notes = [note] if has_two_counts else []
    return Recording("folded", [without_pseudo_frames(thread)], notes=notes)


def _thread(source: ProfileSource, has_two_counts: bool) -> Thread:
    builder, frames = StackBuilder(), PackedFrames()
    number_of = Numbering[str](lambda name: frames.add(_frame(name))).__getitem__
    samples, weights = array("i"), array("d")
    for stack, weight in _rows(source):
        names = (stack.rsplit(None, 1)[0] if has_two_counts and stack else stack).split(";")
        samples.append(builder.numbered_stack(map(number_of, filter(None, names))))
        weights.append(weight)
    return Thread(None, builder.build(frames), np.asarray(samples), np.asarray(weights))


def _rows(source: ProfileSource) -> Iterator[tuple[str, float]]:
    for number, line in enumerate(source.lines(), 1):
        if not line or (line[0] == "#" and ";" not in line):
            continue
        stack, space, weight = line.rpartition(" ")
        if space and weight.isdigit() and weight.isascii():  # The usual line needs no pattern.
            yield stack.strip(), float(weight)
        elif row := _row(line):
            yield row
        else:
            raise InputError(f"Line {number:,} of the folded stacks does not end in a count.")


def _row(line: str) -> tuple[str, float] | None:
    *stack, weight = line.rsplit(None, 1)
    # py-spy writes a sample without a stack as a space and a count.
    if not _WEIGHT.fullmatch(weight) or not (stack or line[0].isspace()):
        return None
    return "".join(stack).strip(), float(weight)


def _frame(name: str) -> Frame:
    mark = name[-4:]
    if mark not in _CATEGORIES:
        return parse_frame(name)
    frame = parse_frame(name[:-4], _CATEGORIES[mark])
    return frame._replace(library="kernel" if mark == "_[k]" else frame.library, spelling=name)
