"""A thread's timeline: its marked intervals and its long tasks."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from triage.toolkit.profiles import trees
from triage.toolkit.profiles.model import MarkerSpan
from triage.toolkit.profiles.source_locations import with_places
from triage.toolkit.profiles.summary import FindingKind, LongTask
from triage.toolkit.profiles.work import Work

# The duration at which users notice a delay, and browsers call a task long.
LONG_TASK_MILLISECONDS = 50
_MAX_TASKS = 10
# A pause of this many intervals between two samples means that the thread was not running.
_GAP_INTERVALS = 10


class Timeline:
    def __init__(self, work: Work, milliseconds_per_weight: float | None) -> None:
        self._work, self._interval = work, milliseconds_per_weight or 0
        times, weights = work.thread.times, work.thread.weights
        if work.thread.counts is not None and weights is not None and len(weights):
            self._interval *= float(np.median(weights))  # Each weight is its sample's period.
        self._times = times if times is not None and len(times) else None
        self._spans: defaultdict[FindingKind, list[MarkerSpan]] = defaultdict(list)
        for span in work.thread.spans:
            if span.duration > 0 and self._was_sampled(span):
                self._spans[span.kind].append(span)

    def marked(self, kind: FindingKind) -> list[MarkerSpan]:
        return _outermost(self._spans[kind])

    @cached_property
    def tasks(self) -> list[MarkerSpan]:
        """The long tasks, longest first. They matter only on a main thread."""
        if not self._work.thread.is_main:
            return []
        spans = self.marked(FindingKind.LONG_TASKS) or self._busy_intervals()
        long = (span for span in spans if span.duration >= LONG_TASK_MILLISECONDS)
        return sorted(long, key=lambda span: -span.duration)

    def longest_tasks(self) -> list[LongTask]:
        first = min((span.start for span in self.tasks), default=0)
        origin = first if self._times is None else float(self._times[0])
        return [
            LongTask(max(span.start - origin, 0), span.duration, self._function_during(span))
            for span in self.tasks[:_MAX_TASKS]
        ]

    def _was_sampled(self, span: MarkerSpan) -> bool:
        if self._times is None:
            return True
        return bool(span.start + span.duration >= self._times[0] and span.start <= self._times[-1])

    def _busy_intervals(self) -> list[MarkerSpan]:
        """Infer tasks as the runs between waits. A batch program that rarely waits has none."""
        times, is_work = self._times, self._work.is_work
        if times is None or not self._interval or 10 * is_work.sum() > 9 * len(is_work):
            return []
        is_joined = is_work[:-1] & is_work[1:]
        is_joined &= np.diff(times) < max(_GAP_INTERVALS * self._interval, LONG_TASK_MILLISECONDS)
        starts = times[is_work & ~np.append(False, is_joined)]
        lengths = times[is_work & ~np.append(is_joined, False)] - starts + self._interval
        is_long = lengths >= LONG_TASK_MILLISECONDS
        pairs = zip(starts[is_long].tolist(), lengths[is_long].tolist(), strict=True)
        return [MarkerSpan(FindingKind.LONG_TASKS, start, length) for start, length in pairs]

    def _function_during(self, span: MarkerSpan) -> str:
        if self._times is None:
            return ""
        thread = self._work.thread
        during = slice(*np.searchsorted(self._times, [span.start, span.start + span.duration]))
        is_work = self._work.is_work[during]
        weights = None if thread.weights is None else thread.weights[during][is_work]
        frames = thread.stacks.frame[thread.samples[during][is_work]]
        of_sample = self._work.tree.function_of_frame[frames]
        functions, sums = trees.sum_by_key(of_sample, weights)
        if not len(sums):
            return ""
        frame = thread.stacks.frames[frames[np.argmax(of_sample == functions[sums.argmax()])]]
        return with_places([frame.as_function()])[0].title


def _outermost(spans: Iterable[MarkerSpan]) -> list[MarkerSpan]:
    """Drop nested spans, so that an interval marked under two names counts once."""
    kept: list[MarkerSpan] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.duration)):
        if not kept or span.start + span.duration / 2 >= kept[-1].start + kept[-1].duration:
            kept.append(span)
    return kept
