"""Stacks from a call graph, which knows each function's callers but not theirs."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np

from triage.profiles.recording import NO_STACK, Frame, StackBuilder, Thread

_MOST_PATHS = 20_000
_LIGHTEST_SHARE = 1e-4

# The name as the file spells it, the source file and the library.
Node = tuple[str, str, str]


class CallGraph:
    def __init__(self) -> None:
        self.own = Counter[Node]()
        # What each call cost, with all that it called.
        self.calls: defaultdict[Node, Counter[Node]] = defaultdict(Counter)

    def thread(self, frame_of: Callable[[Node], Frame]) -> Thread:
        """A function's cost is split among its callers in proportion. Its own sum stays exact."""
        builder, weights = StackBuilder(), Counter[int]()
        unplaced, homes = self.own.copy(), dict[Node, int]()
        for node, stack, share in self._paths(builder, frame_of):
            homes.setdefault(node, stack)
            part = min(int(self.own[node] * share), unplaced[node])
            weights[stack] += part
            unplaced[node] -= part
        self._house_the_rest(builder, homes, frame_of)
        for node, rest in unplaced.items():
            home = homes[node] if node in homes else builder.call(NO_STACK, frame_of(node))
            weights[home] += rest
        weights = +weights
        samples = np.array(list(weights), np.int32)
        return Thread(None, builder.build(), samples, np.array(list(weights.values()), np.float64))

    def _paths(
        self, builder: StackBuilder, frame_of: Callable[[Node], Frame]
    ) -> list[tuple[Node, int, float]]:
        """The heaviest first, each with the share of its function's cost that came that way."""
        received = Counter[Node]()
        for caller, callees in self.calls.items():
            received.update({node: cost for node, cost in callees.items() if node != caller})
        order, lightest = count(), self.own.total() * _LIGHTEST_SHARE
        roots = [node for node in {**self.own, **self.calls} if not received[node]]
        pending: list[tuple[float, int, tuple[Node, ...], int, float]]
        pending = [(-np.inf, next(order), (node,), NO_STACK, 1.0) for node in roots]
        paths: list[tuple[Node, int, float]] = []
        while pending and len(paths) < _MOST_PATHS:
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

    def _house_the_rest(
        self, builder: StackBuilder, homes: dict[Node, int], frame_of: Callable[[Node], Frame]
    ) -> None:
        """Each function that was too light for a path of its own goes under some caller's."""
        pending = list(homes)
        for caller in pending:
            for callee in self.calls.get(caller, ()):
                if callee not in homes:
                    homes[callee] = builder.call(homes[caller], frame_of(callee))
                    pending.append(callee)
