"""Removes the frames with which PerfView and dotnet-trace end a stack to say what time it was."""

from dataclasses import replace

import numpy as np

from triage.profiles import trees
from triage.profiles.recording import NO_STACK, Stacks, Thread

_WAITS = {"BLOCKED_TIME", "AWAIT_TIME", "READIED_TIME", "NETWORK_TIME"}
_NAMES = {*_WAITS, "CPU_TIME", "UNMANAGED_CODE_TIME", "DISK_TIME", "HARD_FAULT"}


def without_pseudo_frames(thread: Thread) -> Thread:
    """Give their weight to the functions that they stand under."""
    stacks = thread.stacks
    names = [frame.function.partition(" (")[0] for frame in stacks.frames]
    if _NAMES.isdisjoint(names):
        return thread
    is_real = np.array([name not in _NAMES for name in names])[stacks.frame]
    is_wait = np.array([name in _WAITS for name in names])[stacks.frame]
    # The last element is what NO_STACK finds.
    real = np.append(trees.nearest(stacks.parent, is_real), NO_STACK).astype(np.int32)
    return replace(
        thread,
        stacks=Stacks(stacks.frames, stacks.frame, real[stacks.parent]),
        samples=real[thread.samples],
        asleep=np.append(is_wait, False)[thread.samples],
    )
