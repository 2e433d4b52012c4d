"""Decodes V8's sampled profile, which is either a file of its own or part of a trace."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import (
    GC,
    IDLE,
    NO_STACK,
    OTHER,
    SCRIPT,
    Frame,
    Thread,
)
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder
from triage.toolkit.profiles.source_locations import ANONYMOUS, encode_position

_PSEUDO_FUNCTIONS = {"(idle)": IDLE, "(garbage collector)": GC, "(program)": OTHER, "(root)": OTHER}


class CallFrame(Struct, rename="camel"):
    function_name: str = ""
    url: str = ""
    # The function's start, counted from 0.
    line_number: int = -1
    column_number: int = -1

    def frame(self) -> Frame:
        name = self.function_name or ANONYMOUS
        if name in _PSEUDO_FUNCTIONS:
            return Frame(name, category=_PSEUDO_FUNCTIONS[name])
        line = self.line_number + 1
        start = encode_position(line, self.column_number + 1)
        if not self.url:  # An eval, or a built-in whose `open` or `select` is no system call.
            return Frame(name, "<eval>" if start else "", is_script=True, line=line, start=start)
        return Frame(name, self.url, "", SCRIPT, True, line, start)


class Node(Struct, rename="camel"):
    id: int
    call_frame: CallFrame = field(default_factory=CallFrame)
    hit_count: int = 0
    # A file lists the children, and a trace names the parent.
    children: list[int] = []
    parent: int | None = None


class CpuProfile(Struct, rename="camel"):
    """A V8 profile. Its times are in microseconds."""

    nodes: list[Node] = []
    samples: list[int] = []
    time_deltas: list[float] = []
    start_time: float = 0

    def thread(self, *, may_have_gaps: bool = False) -> Thread:
        """Build the thread. `may_have_gaps` tolerates nodes that a trace's buffer dropped."""
        builder, stack_of = StackBuilder(), dict[int | None, int]({None: NO_STACK})
        for node, parent in self._from_the_root(may_have_gaps):
            stack_of[node.id] = builder.call(stack_of[parent], node.call_frame.frame())
        if not self.samples:  # It was recorded without a timeline.
            hit = [node for node in self.nodes if node.hit_count]
            stacks = np.array([stack_of[node.id] for node in hit], np.int32)
            weights = np.array([node.hit_count for node in hit], np.float64)
            return Thread(None, builder.build(), stacks, weights, is_main=True)
        if may_have_gaps:
            stack_of = dict.fromkeys(self.samples, NO_STACK) | stack_of
        samples = np.array([stack_of[node] for node in self.samples], np.int32)
        has_times = len(self.time_deltas) == len(self.samples)
        times = (self.start_time + np.cumsum(self.time_deltas)) / 1000 if has_times else None
        return Thread(None, builder.build(), samples, times=times, is_main=True)

    def _from_the_root(self, may_have_gaps: bool) -> Iterator[tuple[Node, int | None]]:
        nodes = {node.id: node for node in self.nodes}
        parents = {child: node.id for node in self.nodes for child in node.children}
        children: dict[int | None, list[Node]] = {}
        for node in nodes.values():
            parent = parents.get(node.id, node.parent)
            is_orphan = may_have_gaps and parent not in nodes
            children.setdefault(None if is_orphan else parent, []).append(node)
        pending: list[int | None] = [None]
        while pending:
            parent = pending.pop()
            for node in children.pop(parent, ()):
                yield node, parent
                pending.append(node.id)
        if children:
            raise InputError("The profile is damaged: its stacks form no tree.")


def mean_interval(profiles: list[CpuProfile]) -> float | None:
    """Return the mean sampling interval in milliseconds. The first delta is start-up time."""
    deltas = [delta for profile in profiles for delta in profile.time_deltas[1:]]
    mean = sum(deltas) / len(deltas) if deltas else 0
    return mean / 1000 if mean > 0 else None
