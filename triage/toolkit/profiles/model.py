"""The parsed profile that readers return. Columns are arrays, as there may be millions of rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triage.toolkit.profiles.summary import FindingKind, ProfileFunction, truncate_name

Indexes = NDArray[np.int32]
Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]

# The parent of a root, and the stack of a sample that has none.
NO_STACK = -1

MILLISECONDS_IN = {"nanoseconds": 1e-6, "microseconds": 1e-3, "milliseconds": 1.0, "seconds": 1e3}

# The categories that get special treatment, as Firefox spells them.
IDLE, GC, SCRIPT, OTHER = "Idle", "GC / CC", "JavaScript", "Other"


class Frame(NamedTuple):
    """A stack frame. `function`, `file`, `library` and `start` together identify its function."""

    # The bare name.
    function: str
    # A source path or a script's URL.
    file: str = ""
    library: str = ""
    # If empty, it is inherited from the caller.
    category: str = ""
    is_script: bool = False
    # The function's first line, or the one that ran. 0 if unknown.
    line: int = 0
    # Where the function starts, if the profile says: an address, or from `encode_position`.
    start: int = 0
    # As the file spells it, if that holds more than the name.
    spelling: str = ""

    def as_function(self, own: float = 0, total: float = 0) -> ProfileFunction:
        name, file, library, category = map(truncate_name, self[:4])
        line = self.line if 0 < self.line < 2**31 else 0
        return ProfileFunction(
            name, own, total, file, library, category, self.is_script, line, self.start
        )


@dataclass(frozen=True, eq=False)
class Stacks:
    """A stack tree: stack `i` is `frames[frame[i]]` called from `parent[i]`, which is below `i`."""

    frames: Sequence[Frame]
    frame: Indexes
    parent: Indexes


class MarkerSpan(NamedTuple):
    """A time interval that the program recorded as a marker, in milliseconds."""

    kind: FindingKind
    start: float
    duration: float


@dataclass(frozen=True, eq=False)
class Thread:
    name: str | None
    # Threads may share one tree.
    stacks: Stacks
    # Each sample's stack.
    samples: Indexes
    # In the recording's unit. Without them, each sample weighs 1.
    weights: Numbers | None = None
    # In milliseconds, on the same clock as the spans.
    times: Numbers | None = None
    # The samples before which the thread used no processor time, where that was measured.
    asleep: Flags | None = None
    # May be decoded lazily, so iterate only once.
    spans: Iterable[MarkerSpan] = ()
    process: str = ""
    is_main: bool = False
    # How many samples each row stands for, where the weights count something else.
    counts: Numbers | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    format: str
    # May be parsed lazily, so iterate only once.
    threads: Iterable[Thread]
    version: int | None = None
    # What a weight counts, such as "samples", "seconds", "bytes" or "Ir".
    unit: str = "samples"
    # None if weights are not durations.
    milliseconds_per_weight: float | None = None
    # Notes for the user, such as that part of the file was left out.
    notes: Sequence[str] = ()
    # What was measured, if the profile names it.
    event: str = ""
    # Whether to exclude waits. By default they are excluded if weights are time or samples.
    can_wait: bool | None = None
