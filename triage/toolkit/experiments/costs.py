"""Each function's own cost, and how it differs between two builds."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from triage.toolkit.profiles.difference import function_changes
from triage.toolkit.profiles.matching import match_functions, strip_build_suffix
from triage.toolkit.profiles.model import NO_STACK, Frame, Recording
from triage.toolkit.profiles.source_locations import defining_files
from triage.toolkit.profiles.summary import ProfileFunction

UNNAMED = "(no symbol)"

_NO_SYMBOL = re.compile(r"\?\?\?|\[unknown\]|0x[0-9a-f]+|")


class CostChange(NamedTuple):
    function: str
    # The name of its source file or library, without the folder.
    place: str
    base: int
    head: int

    @property
    def delta(self) -> int:
        return self.head - self.base

    @property
    def title(self) -> str:
        place = f" ({self.place})" if self.place else ""
        return self.function.removesuffix(place) + place


@dataclass
class Costs:
    # By name.
    own: Counter[str] = field(default_factory=Counter)
    # By name and library, then by file.
    _by_place: defaultdict[tuple[str, str], Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )

    def add(self, recording: Recording) -> None:
        threads = list(recording.threads)
        # Costs are given in samples, so scale perf's periods to add up to the sample count.
        timed = [
            (t.counts, t.weights) for t in threads if t.counts is not None and t.weights is not None
        ]
        whole = sum(weights.sum() for _, weights in timed)
        factor = sum(counts.sum() for counts, _ in timed) / whole if whole else 1
        for thread in threads:
            stacks, has_stack = thread.stacks, thread.samples != NO_STACK
            weights = np.ones(len(has_stack)) if thread.weights is None else thread.weights * factor
            sums = np.bincount(stacks.frame[thread.samples[has_stack]], weights[has_stack])
            for index in np.flatnonzero(sums).tolist():
                self._count(stacks.frames[index], round(sums[index]))
            self._count(Frame(""), round(weights[~has_stack].sum()))

    def functions(self) -> Iterator[ProfileFunction]:
        for (name, library), costs in self._by_place.items():
            for file, home in defining_files(costs).items():
                yield ProfileFunction(name, costs[file], 0, home, library)

    def _count(self, frame: Frame, cost: int) -> None:
        name = stable_name(frame.function)
        file, library = ("", "") if name == UNNAMED else (frame.file, frame.library)
        self.own[name] += cost
        self._by_place[name, library][file] += cost


def stable_name(function: str) -> str:
    return UNNAMED if _NO_SYMBOL.fullmatch(function) else strip_build_suffix(function)


def changes_between(base: Costs, head: Costs) -> list[CostChange]:
    """Return every function whose cost differs, largest difference first."""
    pairs = match_functions(base.functions(), head.functions(), trusts_unique_names=True)
    changes = [
        CostChange(each.name, each.place, round(each.before), round(each.after))
        for each in function_changes(pairs)
    ]
    changes = [each for each in changes if each.delta]
    # Scripts look rows up by function name, so the names must be unique.
    names = Counter(each.function for each in changes)
    changes = [
        each._replace(function=each.title) if names[each.function] > 1 else each for each in changes
    ]
    return sorted(changes, key=lambda each: (-abs(each.delta), -each.delta, each.function))
