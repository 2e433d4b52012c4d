"""Detects notable costs in the busiest thread, and describes each in a sentence."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from triage.lib.text import pluralize, shorten
from triage.toolkit.profiles import activities, trees
from triage.toolkit.profiles.breakdown import Breakdown
from triage.toolkit.profiles.formatting import WeightScale, format_milliseconds, format_share
from triage.toolkit.profiles.model import NO_STACK, Flags, Frame, Indexes
from triage.toolkit.profiles.summary import FindingKind, ProfileFinding
from triage.toolkit.profiles.timeline import LONG_TASK_MILLISECONDS, Timeline
from triage.toolkit.profiles.work import Work

_IDLE_SHARE = 0.8
_NAMELESS_SHARE = 1 / 3
_MIN_SAMPLES = 50


class _Cost(NamedTuple):
    subject: str
    # The smallest share of the thread's work that is reported.
    min_share: float
    advice: str


_COSTS = {
    FindingKind.GC: _Cost(
        "Garbage collection", 0.05, "Find what allocates so much, with an allocation profile."
    ),
    FindingKind.FORCED_LAYOUT: _Cost(
        "Layout forced by script",
        0.02,
        "Read sizes and styles before changing the page, not in between.",
    ),
    FindingKind.SYNC_IPC: _Cost(
        "Synchronous IPC on the main thread",
        0.02,
        "Send the message asynchronously, or keep its answer.",
    ),
    FindingKind.SYNC_IO: _Cost(
        "Synchronous I/O on the main thread", 0.02, "Move the file access to another thread."
    ),
}


class _Measure(NamedTuple):
    weight: float
    # The function from which most of it was called.
    caller: str = ""


def detect_findings(
    work: Work, breakdown: Breakdown, timeline: Timeline, scale: WeightScale
) -> list[ProfileFinding]:
    """Return the findings, first those about the profile's quality, which qualify the rest."""
    found = list(_quality_findings(work, breakdown, scale))
    if work.busy <= 0:
        return found
    measures = {FindingKind.GC: _Measure(_measure_under(breakdown, activities.is_gc).weight)}
    measures[FindingKind.FORCED_LAYOUT] = _forced_layout(breakdown)
    if work.thread.is_main:
        measures[FindingKind.SYNC_IPC] = _measure_under(breakdown, activities.is_sync_ipc)
        measures[FindingKind.SYNC_IO] = _measure_under(breakdown, activities.is_sync_io)
    costs = (
        _cost_finding(kind, each, breakdown.weight, timeline, scale)
        for kind, each in measures.items()
    )
    found += sorted(filter(None, costs), key=lambda cost: -(cost.weight or 0))
    return [*found, *_long_tasks(timeline, scale)]


def _quality_findings(
    work: Work, breakdown: Breakdown, scale: WeightScale
) -> Iterator[ProfileFinding]:
    waited = work.weight - work.busy
    samples = work.busy if scale.unit == "samples" else work.busy_samples
    if waited >= _IDLE_SHARE * work.weight > 0:
        yield ProfileFinding(
            FindingKind.IDLE,
            f"The profile is mostly idle: its busiest thread waited for "
            f"{format_share(waited, work.weight)} of {scale(work.weight)}.",
            "Unless the slow moment is in the rest, ask for a profile that covers just that "
            "moment, with all processes and threads.",
        )
    elif samples is not None and samples < _MIN_SAMPLES:
        yield ProfileFinding(
            FindingKind.TOO_SHORT,
            f"The profile has only {pluralize(round(samples), 'sample')} of work, "
            "so its shares are rough.",
            "Ask for a longer recording, in which the slow action is repeated.",
        )
    is_nameless = np.fromiter(map(activities.is_nameless, breakdown.frames), np.bool_)
    nameless = float(breakdown.own.sum(where=is_nameless))
    if nameless >= _NAMELESS_SHARE * breakdown.weight > 0:
        yield ProfileFinding(
            FindingKind.NO_SYMBOLS,
            f"The profile lacks symbols: "
            f"{format_share(nameless, breakdown.weight)} of the work is in "
            "functions without a name.",
            "Ask for it again with symbols: saved from the Firefox Profiler once that has "
            "loaded them, or recorded on a build that has them.",
            nameless,
        )


def _cost_finding(
    kind: FindingKind, measure: _Measure, whole: float, timeline: Timeline, scale: WeightScale
) -> ProfileFinding | None:
    """Return the finding for one cost. Stacks and markers both undercount, so use the larger."""
    spans, weight, more = timeline.marked(kind), measure.weight, ""
    marked = sum(span.duration for span in spans)
    if scale.milliseconds_per_weight and marked / scale.milliseconds_per_weight > weight:
        weight = marked / scale.milliseconds_per_weight
        longest = format_milliseconds(max(span.duration for span in spans))
        more = f", in {pluralize(len(spans), 'pause')} of up to {longest}"
    subject, min_share, advice = _COSTS[kind]
    if weight < min_share * whole:
        return None
    if measure.caller:
        more += f", most of all from {shorten(measure.caller, 120)}"
    # A marker may cover waits, which are not counted as work, so the share could exceed 100%.
    share = f" ({format_share(weight, whole)} of the work)" if weight <= whole else ""
    return ProfileFinding(kind, f"{subject} took {scale(weight)}{share}{more}.", advice, weight)


def _long_tasks(timeline: Timeline, scale: WeightScale) -> Iterator[ProfileFinding]:
    if not timeline.tasks:
        return
    longest = format_milliseconds(timeline.tasks[0].duration)
    text = f"One task held the main thread for {longest}."
    together = sum(task.duration for task in timeline.tasks)
    if len(timeline.tasks) > 1:
        text = (
            f"{len(timeline.tasks):,} tasks held the main thread for {LONG_TASK_MILLISECONDS} ms "
            f"or more: {format_milliseconds(together)} in all, and {longest} the longest."
        )
    weight = together / scale.milliseconds_per_weight if scale.milliseconds_per_weight else 0
    yield ProfileFinding(
        FindingKind.LONG_TASKS, text, "Split the work, or move it off the main thread.", weight
    )


def _measure_under(breakdown: Breakdown, test: Callable[[Frame], bool]) -> _Measure:
    calls = breakdown.calls
    entries = _outermost_calls(breakdown, breakdown.nodes_where(test))
    is_script = breakdown.is_script
    callers = calls.parent[entries]
    scripts = np.where(
        callers == NO_STACK, NO_STACK, trees.nearest_marked(calls.parent, is_script)[callers]
    )
    return _measure(breakdown, entries, np.where(scripts == NO_STACK, callers, scripts))


def _forced_layout(breakdown: Breakdown) -> _Measure:
    is_script = breakdown.is_script
    is_origin = is_script | breakdown.nodes_where(activities.is_event_loop)
    origin = trees.nearest_marked(breakdown.calls.parent, is_origin)
    is_forced = breakdown.nodes_where(activities.is_layout) & np.append(is_script, False)[origin]
    entries = _outermost_calls(breakdown, is_forced)
    return _measure(breakdown, entries, origin[entries])


def _outermost_calls(breakdown: Breakdown, marked: Flags) -> Flags:
    """Flag the outermost marked calls: those without a marked ancestor."""
    parent = breakdown.calls.parent
    is_under = np.append(trees.nearest_marked(parent, marked) != NO_STACK, False)
    is_entry: Flags = marked & ~is_under[parent]
    return is_entry


def _measure(breakdown: Breakdown, entries: Flags, callers: Indexes) -> _Measure:
    weights, is_called = breakdown.calls.total[entries], callers != NO_STACK
    functions, sums = trees.sum_by_key(
        breakdown.calls.function[callers[is_called]], weights[is_called]
    )
    caller = breakdown.title_of(functions[sums.argmax()]) if len(sums) else ""
    return _Measure(float(weights.sum()), caller)
