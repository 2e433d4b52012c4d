"""Produces the code of both sides, and compares it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from triage.lib.text import one_line
from triage.toolkit.codediff.compare import compare_pairs, merge_diffs
from triage.toolkit.codediff.inputs import InputPair
from triage.toolkit.codediff.limits import MAX_NAME_LENGTH
from triage.toolkit.codediff.model import CodeDiff, Miss, MissedSide
from triage.toolkit.codediff.produce import CommandFailure, produce
from triage.toolkit.codediff.tasks import SIDES, Setup, Side, Task
from triage.toolkit.reports.recording.launching import scratch_folder

# Shortening keeps a reason's start (how the command exited) and end (its last output).
_START_LENGTH = 80


def run_tasks(
    setup: Setup, tasks: Sequence[Task], *, jobs: int, top: int, advance: Callable[[], None]
) -> CodeDiff:
    """Produce and compare the code. `advance` is called once per side of each task."""
    pairs: list[InputPair] = []
    misses: list[Miss] = []
    with scratch_folder() as scratch:
        code = {s: produce(setup, tasks, s, scratch, jobs=jobs, advance=advance) for s in SIDES}
        for task in tasks:
            outcomes = {side: code[side][task] for side in task.sides}
            names = task.configuration, task.collection, one_line(task.input)
            if reasons := {
                s: it.reason for s, it in outcomes.items() if isinstance(it, CommandFailure)
            }:
                misses.append(Miss(*names, *_side_and_reason(reasons)))
            else:
                paths = {side: it for side, it in outcomes.items() if isinstance(it, Path)}
                pairs.append(InputPair(*names, paths.get("base"), paths.get("head")))
        diff = compare_pairs(pairs, jobs=jobs, examples=top, miss_unreadable=True)
    return merge_diffs([replace(diff, misses=diff.misses + misses)], top)


def _side_and_reason(reasons: dict[Side, str]) -> tuple[MissedSide, str]:
    (side, reason), *others = reasons.items()
    if len(set(reasons.values())) == 1:
        return "both" if others else side, _cut(reason, MAX_NAME_LENGTH)
    halves = (_cut(f"{s.title()}: {it}", MAX_NAME_LENGTH // 2 - 1) for s, it in reasons.items())
    return "both", " ".join(halves)


def _cut(reason: str, limit: int) -> str:
    text = one_line(reason)
    if len(text) <= limit:
        return text
    return f"{text[:_START_LENGTH]}…{text[_START_LENGTH + 1 - limit :]}"
