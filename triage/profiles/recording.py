"""What every reader yields. Columns are arrays, since a profile may have millions of rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triage.profiles.summary import Function, Kind, clipped

Indexes = NDArray[np.int32]
Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]

# The parent of a root, and the stack of a sample that has none.
NO_STACK = -1

MILLISECONDS_IN = {"nanoseconds": 1e-6, "microseconds": 1e-3, "milliseconds": 1.0, "seconds": 1e3}

# Categories that mean something to us, as Firefox spells them.
IDLE, GC, SCRIPT, OTHER = "Idle", "GC / CC", "JavaScript", "Other"


class Frame(NamedTuple):
    """Frames are one function if they agree in `function`, `file`, `library` and `start`."""

    # Its name alone.
    function: str
    # A source path or a script's address.
    file: str = ""
    library: str = ""
    # Without one, it has that of its caller.
    category: str = ""
    is_script: bool = False
    # The function's first line, or the one that ran. 0 if unknown.
    line: int = 0
    # Where the function starts, if the profile says: an address, or a `places.position`.
    start: int = 0
    # As the file spells it, if that holds more than the name.
    spelling: str = ""

    def as_function(self, own: float = 0, total: float = 0) -> Function:
        name, file, library, category = map(clipped, self[:4])
        line = self.line if 0 < self.line < 2**31 else 0
        return Function(name, own, total, file, library, category, self.is_script, line, self.start)


@dataclass(frozen=True, eq=False)
class Stacks:
    """A tree: stack `i` is `frames[frame[i]]`, called from `parent[i]`, which is below `i`."""

    frames: Sequence[Frame]
    frame: Indexes
    parent: Indexes


class Span(NamedTuple):
    """A stretch of the thread's time that the program marked, in milliseconds."""

    kind: Kind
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
    # They may be decoded on demand, so go through them once.
    spans: Iterable[Span] = ()
    process: str = ""
    is_main: bool = False
    # How many samples each row stands for, where the weights count something else.
    counts: Numbers | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    format: str
    # They may be made one at a time, so go through them once.
    threads: Iterable[Thread]
    version: int | None = None
    # What a weight counts, such as "samples", "seconds", "bytes" or "Ir".
    unit: str = "samples"
    # None if a weight is no length of time.
    milliseconds_per_weight: float | None = None
    # Sentences for the reader, such as that a part of the file was left out.
    notes: Sequence[str] = ()
    # What was measured, if the profile names it.
    event: str = ""
    # Whether to set waits aside. By default they are, where weights are time or samples.
    can_wait: bool | None = None


class StackBuilder:
    """Makes the tree for formats that spell out each stack."""

    def __init__(self) -> None:
        self._frames: dict[Frame, int] = {}
        self._stacks: dict[tuple[int, int], int] = {}

    def number(self, frame: Frame) -> int:
        return self._frames.setdefault(frame, len(self._frames))

    def call(self, parent: int, frame: Frame) -> int:
        key = self._frames.setdefault(frame, len(self._frames)), parent
        return self._stacks.setdefault(key, len(self._stacks))

    def stack(self, root_first: Iterable[Frame]) -> int:
        return self.numbered_stack(map(self.number, root_first))

    def numbered_stack(self, root_first: Iterable[int]) -> int:
        """Several times as fast as `stack`, for a reader that keeps each frame's `number`."""
        stack, stacks = NO_STACK, self._stacks
        for number in root_first:
            stack = stacks.setdefault((number, stack), len(stacks))
        return stack

    def build(self) -> Stacks:
        frame, parent = np.array(list(self._stacks), np.int32).reshape(-1, 2).T
        return Stacks(list(self._frames), frame, parent)
