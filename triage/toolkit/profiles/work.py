"""Separates the samples in which a thread worked from those in which it waited."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.toolkit.profiles import activities, trees
from triage.toolkit.profiles.frame_lists import SelectedFrames
from triage.toolkit.profiles.model import (
    IDLE,
    NO_STACK,
    Flags,
    Frame,
    Indexes,
    Numbers,
    Stacks,
    Thread,
)
from triage.toolkit.profiles.numbering import factorize

_UNTRIED, _NO, _YES = range(3)


class _CachedTest:
    """A test on frames that is evaluated lazily, and at most once for each frame."""

    def __init__(self, frames: Sequence[Frame], test: Callable[[Frame], bool]) -> None:
        self._frames, self._test = frames, test
        self._verdicts = np.full(len(frames), _UNTRIED, np.int8)

    def of(self, frames: NDArray[Any]) -> Flags:
        new, _ = trees.sum_by_key(frames[self._verdicts[frames] == _UNTRIED], None)
        results = map(self._test, SelectedFrames(self._frames, new))
        self._verdicts[new] = np.where(np.fromiter(results, np.bool_, len(new)), _YES, _NO)
        passes: Flags = self._verdicts[frames] == _YES
        return passes


class StackIndex:
    """Data derived from a stack tree, computed once for all the threads that share it."""

    def __init__(self, stacks: Stacks) -> None:
        self.stacks = stacks
        self._first_of_name, self.name_of_frame = factorize(map(_spelling, stacks.frames))
        categories, of_frame = _number_categories(stacks.frames)
        # `category` indexes into this list for each stack. The last entry means no category.
        self.categories = [*categories, ""]
        if len(categories) < np.iinfo(np.int8).max:
            of_frame = of_frame.astype(np.int8)
        self.category = trees.inherit_values(stacks.parent, of_frame[stacks.frame], -1)
        self._idle = categories.index(IDLE) if IDLE in categories else trees.UNSET
        self._waits = _CachedTest(stacks.frames, activities.is_wait)
        self._blocks = _CachedTest(stacks.frames, activities.is_blocking)

    @cached_property
    def function_of_frame(self) -> Indexes:
        identity = attrgetter("function", "file", "library", "start")
        return factorize(map(identity, self.stacks.frames))[1]

    def names(self, numbers: NDArray[Any]) -> Iterator[str]:
        """Return the names for these values of `name_of_frame`."""
        return map(_spelling, SelectedFrames(self.stacks.frames, self._first_of_name[numbers]))

    def waits(self, samples: NDArray[Any]) -> Flags:
        waits = self._waits.of(self.stacks.frame[samples])
        waits |= self.category[samples] == self._idle
        return waits

    def blocked(self, samples: NDArray[Any]) -> Flags:
        """Flag the waits for synchronous IPC or I/O, which count as work on a main thread."""
        stacks, _ = trees.sum_by_key(samples, None)
        part, places = trees.prune(self.stacks, stacks)
        blocks = self._blocks.of(part.frame)
        is_under = trees.nearest_marked(part.parent, blocks)[places] != NO_STACK
        return np.isin(samples, stacks[is_under])


@dataclass(frozen=True)
class Work:
    thread: Thread
    tree: StackIndex
    # One flag per sample. A sample without a stack is not work.
    is_work: Flags
    # The leaf names, as numbers for `tree.names`, and their sample counts including waits.
    leaves: NDArray[Any]
    leaf_samples: Numbers

    @property
    def weight(self) -> float:
        weights = self.thread.weights
        return float(len(self.is_work) if weights is None else weights.sum())

    @property
    def busy(self) -> float:
        weights = self.thread.weights
        return float(self.is_work.sum() if weights is None else weights.sum(where=self.is_work))

    @property
    def busy_samples(self) -> float | None:
        """The number of working samples, or None if there are no counts separate from weights."""
        counts = self.thread.counts
        return None if counts is None else float(counts.sum(where=self.is_work))


def classify_samples(thread: Thread, tree: StackIndex, *, can_wait: bool) -> Work:
    """Classify the samples. `can_wait` is false if weights count instructions or bytes."""
    is_work = thread.samples != NO_STACK
    rows = slice(None) if is_work.all() else np.flatnonzero(is_work)
    samples = thread.samples[rows]
    counts = thread.weights if thread.counts is None else thread.counts
    names = tree.name_of_frame[thread.stacks.frame[samples]]
    leaves, leaf_samples = trees.sum_by_key(names, None if counts is None else counts[rows])
    del names
    if can_wait:
        waits = tree.waits(samples)
        if thread.asleep is not None:
            waits |= thread.asleep[rows]
        if thread.is_main and waits.any():
            waits[waits] = ~tree.blocked(samples[waits])
        is_work[rows] = ~waits
    return Work(thread, tree, is_work, leaves, leaf_samples)


def _spelling(frame: Frame) -> str:
    return frame.spelling or frame.function


def _number_categories(frames: Iterable[Frame]) -> tuple[list[str], Indexes]:
    """Return the distinct categories, and for each frame the index of its own, or `UNSET`."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__, {"": trees.UNSET})
    places = np.fromiter(map(numbers.__getitem__, map(attrgetter("category"), frames)), np.int32)
    return list(numbers)[1:], places
