"""Converts begin and end events into weighted samples."""

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain
from operator import attrgetter

import numpy as np
from msgspec import Struct

from triage.toolkit.profiles.model import NO_STACK, Frame, Thread
from triage.toolkit.profiles.parsing.pseudo_frames import without_pseudo_frames
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder


class Slice(Struct, gc=False):
    """One call."""

    start: float
    end: float
    frame: Frame
    # False if the file does not say when it ended.
    has_end: bool = True


class CallPairer:
    """Pairs the begin and end events of one thread, which must be given in time order."""

    def __init__(self) -> None:
        self.slices: list[Slice] = []
        self.stray_ends = 0
        self._open: list[Slice] = []
        self._open_by_key: defaultdict[Hashable, list[Slice]] = defaultdict(list)
        # Ends that did not match the innermost call. Their begin may follow with the same time.
        self._deferred: list[Hashable] = []
        self._now = -math.inf

    def begin(self, key: Hashable, frame: Frame, at: float, duration: float = 0) -> None:
        """Open a call. `duration` is used only if no end event follows."""
        if self._deferred and at > self._now:
            self._end_deferred()
        call = Slice(at, at + duration if duration > 0 else math.inf, frame, has_end=False)
        self.slices.append(call)
        self._open.append(call)
        self._open_by_key[key].append(call)

    def end(self, key: Hashable, at: float) -> None:
        """Close the call with this key, or the innermost call if the key is None."""
        if self._deferred and at > self._now:
            self._end_deferred()
        self._now = at
        calls = self._open if key is None else self._open_by_key[key]
        if calls and self._open and calls[-1] is self._open[-1]:  # The common case.
            self._close(calls.pop())
        elif (call := self._innermost(key)) and call is self._open[-1]:
            self._close(call)
        else:
            self._deferred.append(key)

    def finish(self, last_moment: float) -> list[Slice]:
        """Return the calls, outer before inner. One that never ends lasts to `last_moment`."""
        self._end_deferred()
        for call in self._open:
            if call.end == math.inf:
                call.end = last_moment
            else:
                call.has_end = True
        # Two stable sorts keep the file's order for calls with the same times.
        self.slices.sort(key=attrgetter("end"), reverse=True)
        self.slices.sort(key=attrgetter("start"))
        return self.slices

    def _innermost(self, key: Hashable) -> Slice | None:
        calls = self._open if key is None else self._open_by_key[key]
        while calls and calls[-1].has_end:
            calls.pop()
        return calls[-1] if calls else None

    def _close(self, call: Slice) -> None:
        call.end, call.has_end = self._now, True
        while self._open and self._open[-1].has_end:
            self._open.pop()

    def _end_deferred(self) -> None:
        for key in self._deferred:
            if call := self._innermost(key):
                self._close(call)
            else:
                self.stray_ends += 1
        self._deferred.clear()


def nested_thread(name: str | None, slices: list[Slice]) -> Thread:
    """Build a thread from slices in the order that `finish` returns."""
    builder, samples, weights = StackBuilder(), array("i"), array("d")
    # The stack and end time of the innermost open call, and the same for each of its callers.
    stack, end, callers = NO_STACK, math.inf, list[tuple[int, float]]()
    since, outlasting = -math.inf, list[tuple[float, float, Frame]]()
    for call in _in_order(slices, outlasting):
        start = call.start
        while callers:
            until = min(start, end)
            if until > since:
                samples.append(stack)
                weights.append(until - since)
                since = until
            if end > start:
                break
            stack, end = callers.pop()
        callers.append((stack, end))
        stack, since = builder.call(stack, call.frame), start
        if call.end <= end:
            end = call.end
        elif call.has_end:  # It outlasts its caller. Ignore that if its end is only a guess.
            heapq.heappush(outlasting, (end, -call.end, call.frame))
    thread = Thread(name, builder.build(), np.array(samples, np.int32), np.array(weights))
    return without_pseudo_frames(thread)


def _in_order(slices: list[Slice], outlasting: list[tuple[float, float, Frame]]) -> Iterator[Slice]:
    """Yield the slices merged with the growing heap `outlasting`, then a sentinel that ends all."""
    last = Slice(math.inf, math.inf, Frame(""))
    for call in chain(slices, [last]):
        while outlasting and outlasting[0][:2] <= (call.start, -call.end):
            start, end, frame = heapq.heappop(outlasting)
            yield Slice(start, -end, frame)
        if call.end > call.start or call is last:
            yield call
