"""Builds the stack tree for formats that list each stack in full."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from triage.toolkit.profiles.model import NO_STACK, Frame, Stacks
from triage.toolkit.profiles.numbering import Numbering

_FRAME_BITS = 30


class StackBuilder:
    """Stacks are numbered in order of appearance, and take about eight bytes each.

    Where a stack leaves the known ones, the rest of it is appended as one run. Within a run, a
    stack's callee is the next stack. So only the starts of runs have to be looked up.
    """

    def __init__(self) -> None:
        self._numbers: dict[Frame, int] = {}
        self._frame, self._parent = frame, _ = array("i"), array("i")
        self._runs = Numbering[int](lambda _: len(frame))

    def number(self, frame: Frame) -> int:
        return self._numbers.setdefault(frame, len(self._numbers))

    def call(self, parent: int, frame: Frame) -> int:
        return self.numbered_stack((self.number(frame),), parent)

    def stack(self, root_first: Iterable[Frame]) -> int:
        return self.numbered_stack(map(self.number, root_first))

    def numbered_stack(self, root_first: Iterable[int], stack: int = NO_STACK) -> int:
        """Like `stack`, but several times as fast, for readers that cache frame numbers."""
        frame, parent, runs = self._frame, self._parent, self._runs
        numbers, count = iter(root_first), len(frame)
        for number in numbers:
            following = stack + 1
            if following < count and frame[following] == number and parent[following] == stack:
                stack = following
            elif (start := runs[following << _FRAME_BITS | number]) < count:
                stack = start
            else:
                frame.append(number)
                parent.append(stack)
                for callee in numbers:
                    frame.append(callee)
                    parent.append(start)
                    start += 1
                return start
        return stack

    def build(self, frames: Sequence[Frame] | None = None) -> Stacks:
        """Finish the tree. A reader that numbered the frames itself passes them."""
        return Stacks(
            list(self._numbers) if frames is None else frames,
            np.frombuffer(self._frame, np.int32),
            np.frombuffer(self._parent, np.int32),
        )
