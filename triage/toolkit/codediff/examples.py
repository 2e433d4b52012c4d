"""Trims the listings of changed functions, so that they fit into a result as examples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from msgspec.structs import replace

from triage.lib.sequences import group_by
from triage.toolkit.codediff import limits
from triage.toolkit.codediff.model import ChangedFunction, CodeDiff, ListingExample

_CONTEXT_LINES = 5
# Shorter listings stay whole.
_SHORT_LINES = 40
_GAP = re.compile(r"; ([1-9]\d{0,8}) equal lines")

Sides = tuple[list[str], list[str]]


def gap_size(line: str) -> int:
    """Return the number of equal lines that this marker replaces, or 0 for a line of code."""
    return int(gap[1]) if (gap := _GAP.fullmatch(line)) else 0


def excerpt(base: list[str], head: list[str], *, is_whole: bool) -> tuple[Sides, bool]:
    """Return the lines to keep, and whether a difference was cut off."""
    longest = max(len(base), len(head))
    if longest > (limits.MAX_EXAMPLE_LINES if is_whole else _SHORT_LINES):
        base, head = _around_changes(base, head)
    most = limits.MAX_EXAMPLE_LINES
    return (base[:most], head[:most]), max(len(base), len(head)) > most


def _around_changes(base: list[str], head: list[str]) -> Sides:
    old: list[str] = []
    new: list[str] = []
    done = base_done = 0
    for base_start, head_start, size in _equal_runs(base, head):
        run = base[base_start : base_start + size]
        first = _CONTEXT_LINES if base_start or head_start else 0
        is_last = base_start + size == len(base) and head_start + size == len(head)
        stop = size - (0 if is_last else _CONTEXT_LINES)
        if stop - first > 1:
            count = sum(gap_size(line) or 1 for line in run[first:stop])
            run[first:stop] = [f"; {count} equal lines"]
        old += base[base_done:base_start] + run
        new += head[done:head_start] + run
        base_done, done = base_start + size, head_start + size
    return old, new


def _equal_runs(base: list[str], head: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield each run's two starts and length. The common prefix and suffix are not searched."""
    start = _common_prefix_length(base, head)
    end = _common_prefix_length(base[start:][::-1], head[start:][::-1])
    yield 0, 0, start
    old, new = base[start : len(base) - end], head[start : len(head) - end]
    if max(len(old), len(new)) <= limits.MAX_EXAMPLE_LINES * 10:
        for run in SequenceMatcher(None, old, new).get_matching_blocks()[:-1]:
            yield start + run.a, start + run.b, run.size
    yield len(base) - end, len(head) - end, end


def _common_prefix_length(base: Sequence[str], head: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(base, head, strict=False)))


def shorten_example(example: ListingExample) -> ListingExample:
    if any(map(gap_size, example.base)):
        return example
    (base, head), is_cut = excerpt(example.base, example.head, is_whole=False)
    return replace(example, base=base, head=head, is_cut=example.is_cut or is_cut)


def trim_examples(ranked: Iterable[ListingExample]) -> list[ListingExample]:
    """Keep the first examples whole, then excerpts of the others until the line limit."""
    kept: list[ListingExample] = []
    room = limits.MAX_RESULT_LINES
    for example in ranked:
        if len(kept) < limits.WHOLE_EXAMPLES:
            kept.append(example)
            continue
        short = shorten_example(example)
        if (room := room - len(short.base) - len(short.head)) < 0:
            break
        kept.append(short)
    return kept


def examples_by_function(diff: CodeDiff) -> list[ListingExample | None]:
    """Return the example, or None, for each of `diff.functions`."""

    def key(function: ChangedFunction) -> tuple[object, ...]:
        place = function.configuration, function.collection, function.file
        return function.name, *place, *sorted(function.base.items()), *sorted(function.head.items())

    waiting = group_by(reversed(diff.examples), lambda example: key(example.function))
    return [found.pop() if (found := waiting.get(key(each))) else None for each in diff.functions]
