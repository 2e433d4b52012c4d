"""Removes the pseudo-frames, such as CPU_TIME, with which PerfView and dotnet-trace end stacks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from triage.toolkit.profiles import trees
from triage.toolkit.profiles.frame_lists import PackedFrames
from triage.toolkit.profiles.model import NO_STACK, Stacks, Thread

_WAITS = {"BLOCKED_TIME", "AWAIT_TIME", "READIED_TIME", "NETWORK_TIME"}
_NAMES = {*_WAITS, "CPU_TIME", "UNMANAGED_CODE_TIME", "DISK_TIME", "HARD_FAULT"}


def without_pseudo_frames(thread: Thread) -> Thread:
    """Return the thread with each pseudo-frame's weight moved to its caller."""
    stacks = thread.stacks
    if isinstance(stacks.frames, PackedFrames) and not any(map(stacks.frames.mentions, _NAMES)):
        return thread
    if _NAMES.isdisjoint(_names(stacks)):
        return thread
    is_real = np.fromiter((name not in _NAMES for name in _names(stacks)), np.bool_)[stacks.frame]
    is_wait = np.fromiter((name in _WAITS for name in _names(stacks)), np.bool_)[stacks.frame]
    # The appended element is for the index NO_STACK, which is -1.
    real = np.append(trees.nearest_marked(stacks.parent, is_real), NO_STACK).astype(np.int32)
    return replace(
        thread,
        stacks=Stacks(stacks.frames, stacks.frame, real[stacks.parent]),
        samples=real[thread.samples],
        asleep=np.append(is_wait, False)[thread.samples],
    )


def _names(stacks: Stacks) -> Iterator[str]:
    return (frame.function.partition(" (")[0] for frame in stacks.frames)
