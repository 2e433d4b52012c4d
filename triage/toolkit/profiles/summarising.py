"""Builds the summary of a profile file. This runs in the child process."""

import heapq
from collections.abc import Iterator
from typing import IO

import numpy as np
from msgspec.structs import replace

from triage.lib.errors import InputError
from triage.toolkit.profiles.activities import is_launcher
from triage.toolkit.profiles.breakdown import Breakdown
from triage.toolkit.profiles.findings import detect_findings
from triage.toolkit.profiles.formatting import WeightScale
from triage.toolkit.profiles.model import Recording
from triage.toolkit.profiles.readers import read_recording
from triage.toolkit.profiles.summary import ProfileFinding, Summary, ThreadSummary, truncate_name
from triage.toolkit.profiles.timeline import Timeline
from triage.toolkit.profiles.work import StackIndex, Work, classify_samples

MAX_THREADS = 1_000
MAX_DETAILED_THREADS = 5
# For the busiest thread, and for each other one.
MAX_STACKS, MAX_OTHER_STACKS = 20_000, 4_000
_TOP_FUNCTIONS = 20
# A thread with less of the busiest one's work than this gets no detail.
_MIN_DETAILED_SHARE = 0.02
_LONGEST_INTERVAL_MILLISECONDS = 1e9


def summarise(file: IO[bytes], encoding: str | None = None, event: str = "") -> Summary:
    # A damaged file's numbers may overflow; the results are validated instead.
    with np.errstate(all="ignore"):
        return read_recording(file, summarise_recording, encoding, event)


def summarise_recording(recording: Recording) -> Summary:
    interval = recording.milliseconds_per_weight
    is_time = interval is not None and 0 < interval < _LONGEST_INTERVAL_MILLISECONDS
    scale = WeightScale(truncate_name(recording.unit), interval if is_time else None)
    can_wait = recording.can_wait
    if can_wait is None:
        can_wait = is_time or scale.unit == "samples"
    threads, busiest = _survey(recording, can_wait=can_wait)
    notes, findings = list(recording.notes), list[ProfileFinding]()
    top, is_thinned = _primary_thread(threads, list(busiest)), False
    for index, work in busiest.items():
        if index != top and threads[index].busy <= _MIN_DETAILED_SHARE * threads[top].busy:
            continue
        breakdown = Breakdown(work, MAX_STACKS if index == top else MAX_OTHER_STACKS)
        timeline = Timeline(work, scale.milliseconds_per_weight)
        is_thinned |= breakdown.is_thinned
        threads[index] = replace(threads[index], detail=breakdown.detail(timeline.longest_tasks()))
        if index == top:
            findings = detect_findings(work, breakdown, timeline, scale)
    if is_thinned:
        notes.append(
            "It has very many stacks, so total times and the flame graph rest on evenly spaced "
            "samples. Self times are exact."
        )
    kept = sorted(
        heapq.nlargest(MAX_THREADS, range(len(threads)), lambda i: (i in busiest, threads[i].busy))
    )
    if len(kept) < len(threads):
        notes.append(f"Of its {len(threads):,} threads, the busiest {MAX_THREADS:,} are listed.")
    return Summary(
        recording.format,
        recording.version,
        *scale,
        [threads[index] for index in kept],
        kept.index(top),
        findings,
        notes,
        truncate_name(recording.event),
    )


def _primary_thread(threads: list[ThreadSummary], busiest: list[int]) -> int:
    """Return the busiest thread, skipping shells if the programs that they started did more."""
    is_shell = [is_launcher(thread.name) or is_launcher(thread.process) for thread in threads]
    in_shells = sum(thread.busy for thread, skip in zip(threads, is_shell, strict=True) if skip)
    if 2 * in_shells >= sum(thread.busy for thread in threads):
        return busiest[0]
    return next((index for index in busiest if not is_shell[index]), busiest[0])


def _survey(recording: Recording, *, can_wait: bool) -> tuple[list[ThreadSummary], dict[int, Work]]:
    """Return an outline of every thread, and the work of the busiest few by index, in order."""
    threads: list[ThreadSummary] = []
    best: list[tuple[float, bool, int, Work]] = []
    for index, work in enumerate(_work_per_thread(recording, can_wait)):
        threads.append(brief := _outline(work))
        if len(work.leaves) and (work.thread.counts is None or brief.weight):
            heapq.heappush(best, (brief.busy, brief.is_main, -index, work))
        if len(best) > MAX_DETAILED_THREADS:
            heapq.heappop(best)
    if not best:
        of_event = f" of {truncate_name(recording.event)}" if recording.event else ""
        raise InputError(" ".join([f"The profile holds no samples{of_event}.", *recording.notes]))
    return threads, {-index: work for _, _, index, work in sorted(best, reverse=True)}


def _work_per_thread(recording: Recording, can_wait: bool) -> Iterator[Work]:
    tree = None
    for thread in recording.threads:
        if tree is None or tree.stacks is not thread.stacks:
            tree = StackIndex(thread.stacks)
        yield classify_samples(thread, tree, can_wait=can_wait)


def _outline(work: Work) -> ThreadSummary:
    # Rounded, so that floating-point error does not break ties.
    thread, weights = work.thread, work.leaf_samples.round(6)
    is_top = weights >= np.sort(weights)[-_TOP_FUNCTIONS:].min(initial=np.inf)
    names = work.tree.names(work.leaves[is_top])
    top = heapq.nsmallest(_TOP_FUNCTIONS, zip((-weights[is_top]).data, names, strict=True))
    return ThreadSummary(
        thread.name and truncate_name(thread.name),
        truncate_name(thread.process),
        thread.is_main,
        len(thread.samples),
        round(work.weight, 6),
        [(truncate_name(name), -weight) for weight, name in top],
        round(work.busy, 6),
    )
