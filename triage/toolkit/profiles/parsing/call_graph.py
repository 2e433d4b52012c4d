"""Estimates stacks from a call graph, which records only each function's direct callers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np

from triage.toolkit.profiles.model import NO_STACK, Frame, Thread
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder

_MAX_PATHS = 20_000
_MIN_SHARE = 1e-4

# The name as the file spells it, the source file and the library.
Node = tuple[str, str, str]


class CallGraph:
    def __init__(self) -> None:
        self.own = Counter[Node]()
        # The inclusive cost of each call.
        self.calls: defaultdict[Node, Counter[Node]] = defaultdict(Counter)

    def thread(self, frame_of: Callable[[Node], Frame]) -> Thread:
        """Return a thread with each function's exact cost split among its callers in proportion."""
        builder, weights = StackBuilder(), Counter[int]()
        unplaced, stack_of = self.own.copy(), dict[Node, int]()
        for node, stack, share in self._paths(builder, frame_of):
            stack_of.setdefault(node, stack)
            part = min(int(self.own[node] * share), unplaced[node])
            weights[stack] += part
            unplaced[node] -= part
        self._attach_remaining(builder, stack_of, frame_of)
        for node, rest in unplaced.items():
            leaf = stack_of[node] if node in stack_of else builder.call(NO_STACK, frame_of(node))
            weights[leaf] += rest
        weights = +weights
        samples = np.array(list(weights), np.int32)
        return Thread(None, builder.build(), samples, np.array(list(weights.values()), np.float64))

    def _paths(
        self, builder: StackBuilder, frame_of: Callable[[Node], Frame]
    ) -> list[tuple[Node, int, float]]:
        """Return the call paths, heaviest first, each with its share of the function's cost."""
        received = Counter[Node]()
        for caller, callees in self.calls.items():
            received.update({node: cost for node, cost in callees.items() if node != caller})
        order, lightest = count(), self.own.total() * _MIN_SHARE
        roots = [node for node in {**self.own, **self.calls} if not received[node]]
        pending: list[tuple[float, int, tuple[Node, ...], int, float]]
        pending = [(-np.inf, next(order), (node,), NO_STACK, 1.0) for node in roots]
        paths: list[tuple[Node, int, float]] = []
        while pending and len(paths) < _MAX_PATHS:
            _, _, path, parent, share = heapq.heappop(pending)
            stack = builder.call(parent, frame_of(path[-1]))
            paths.append((path[-1], stack, share))
            for callee, cost in self.calls.get(path[-1], {}).items():
                if cost * share > lightest and callee not in path:
                    part = cost * share / received[callee]
                    heapq.heappush(
                        pending, (-cost * share, next(order), (*path, callee), stack, part)
                    )
        return paths

    def _attach_remaining(
        self, builder: StackBuilder, stack_of: dict[Node, int], frame_of: Callable[[Node], Frame]
    ) -> None:
        """Put each function that was too light for a path of its own under one of its callers."""
        pending = list(stack_of)
        for caller in pending:
            for callee in self.calls.get(caller, ()):
                if callee not in stack_of:
                    stack_of[callee] = builder.call(stack_of[caller], frame_of(callee))
                    pending.append(callee)
