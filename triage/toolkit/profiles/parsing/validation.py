"""Validates the threads that a reader returns, so that later steps never meet a bad index."""

from collections.abc import Iterable, Iterator

import numpy as np

from triage.lib.errors import InputError
from triage.toolkit.profiles.recording import NO_STACK, Indexes, Stacks, Thread

# Far above any count, and low enough that no sum of them overflows.
_HUGE = 1e30


def validate_threads(threads: Iterable[Thread]) -> Iterator[Thread]:
    checked_tree = None
    for thread in threads:
        if thread.stacks is not checked_tree:
            _check_tree(thread.stacks)
            checked_tree = thread.stacks
        _check_samples(thread)
        yield thread
        # Free it before the next thread is parsed.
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
    for name, values in (("weight", thread.weights), ("time", thread.times)):
        if values is not None and len(values):
            finite = values.min() > -_HUGE and values.max() < _HUGE
            _require(finite, f"a sample has an impossible {name}")


def _within(indexes: Indexes, first: int, end: int) -> bool:
    return not len(indexes) or bool(first <= indexes.min() and indexes.max() < end)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise InputError(f"The profile is damaged: {problem}.")
