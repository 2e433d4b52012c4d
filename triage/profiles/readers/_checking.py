"""Holds each reader to what `recording` promises, so that no later step meets a bad index."""

from collections.abc import Iterable, Iterator

import numpy as np

from triage.errors import InputError
from triage.profiles.recording import NO_STACK, Indexes, Stacks, Thread

# Far above any count, and low enough that no sum of them overflows.
_HUGE = 1e30


def checked(threads: Iterable[Thread]) -> Iterator[Thread]:
    sound_tree = None
    for thread in threads:
        if thread.stacks is not sound_tree:
            _check_tree(thread.stacks)
            sound_tree = thread.stacks
        _check_samples(thread)
        yield thread
        # The next one may be as large.
        del thread


def _check_tree(stacks: Stacks) -> None:
    _require(len(stacks.frame) == len(stacks.parent), "its columns differ in length")
    _require(_within(stacks.frame, 0, len(stacks.frames)), "a stack names a missing frame")
    own = np.arange(len(stacks.parent), dtype=np.int32)
    is_tree = _within(stacks.parent, NO_STACK, len(own)) and bool((stacks.parent < own).all())
    _require(is_tree, "its stacks form no tree")


def _check_samples(thread: Thread) -> None:
    known = _within(thread.samples, NO_STACK, len(thread.stacks.frame))
    _require(known, "a sample names a missing stack")
    for column in (thread.weights, thread.times, thread.asleep, thread.counts):
        fits = column is None or len(column) == len(thread.samples)
        _require(fits, "its columns differ in length")
    if thread.weights is not None and len(thread.weights):
        finite = thread.weights.min() > -_HUGE and thread.weights.max() < _HUGE
        _require(finite, "a sample has an impossible weight")
    if thread.times is not None and len(thread.times):
        finite = thread.times.min() > -_HUGE and thread.times.max() < _HUGE
        _require(finite, "a sample has an impossible time")


def _within(indexes: Indexes, first: int, end: int) -> bool:
    return not len(indexes) or bool(first <= indexes.min() and indexes.max() < end)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise InputError(f"The profile is damaged: {problem}.")
