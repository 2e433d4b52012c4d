"""Vectorised operations on trees stored as parent arrays, where parents precede their children."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from triage.lib.errors import InputError
from triage.toolkit.profiles.limits import MAX_STACK_DEPTH
from triage.toolkit.profiles.model import NO_STACK, Flags, Indexes, Numbers, Stacks

UNSET = -2
# Rows per block: small enough for the CPU cache, and it avoids column-sized temporaries.
_BLOCK = 1 << 16


def inherit_values(parent: Indexes, values: NDArray[Any], default: int) -> NDArray[Any]:
    """Return each node's value or, if that is `UNSET`, that of its nearest ancestor with one."""
    # The appended element is for a root's parent, the index -1.
    found, jump = np.append(values, np.array(default, values.dtype)), parent.copy()
    for start in range(0, len(values), _BLOCK):
        pending = start + np.flatnonzero(found[start : start + _BLOCK] == UNSET)
        above = jump.take(pending)
        while len(pending):
            found[pending] = answers = found.take(above)
            still = np.flatnonzero(answers == UNSET)
            pending = pending.take(still)
            jump[pending] = above = jump.take(above.take(still))
    return found[:-1]


def nearest_marked(parent: Indexes, marked: Flags) -> Indexes:
    """Return for each node itself or its nearest marked ancestor, or -1 if there is none."""
    own = np.where(marked, np.arange(len(marked), dtype=np.int32), np.int32(UNSET))
    return inherit_values(parent, own, NO_STACK)


def sum_by_key(keys: NDArray[Any], weights: Numbers | None) -> tuple[NDArray[Any], Numbers]:
    """Return the distinct keys, which must not be negative, and the total weight of each."""
    size = int(keys.max(initial=-1)) + 1
    if size > 8 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(places, weights).astype(np.float64)
    totals = np.zeros(size)
    for start in range(0, len(keys), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.add.at(totals, keys[block], 1.0 if weights is None else weights[block])
    distinct = np.flatnonzero(totals != 0)
    return distinct, totals[distinct]


def prune(stacks: Stacks, leaves: NDArray[Any]) -> tuple[Stacks, Indexes]:
    """Return the subtree that leads to these distinct stacks, and their indexes in it."""
    is_kept = np.zeros(len(stacks.parent) + 1, np.bool_)
    is_kept[NO_STACK] = True
    layers = [leaves]
    while len(frontier := layers[-1]):
        if len(layers) > MAX_STACK_DEPTH:
            raise _too_deep()
        is_kept[frontier] = True
        above = stacks.parent[frontier]
        layers.append(_distinct(above[~is_kept[above]]))
    kept = np.sort(np.concatenate(layers))
    parents = stacks.parent[kept]
    places = np.where(parents == NO_STACK, NO_STACK, np.searchsorted(kept, parents))
    part = Stacks(stacks.frames, stacks.frame[kept], places.astype(np.int32))
    return part, np.searchsorted(kept, leaves).astype(np.int32)


@dataclass(frozen=True)
class CallTree:
    """Stacks merged by function. Nodes are ordered by depth, and siblings are adjacent."""

    function: Indexes
    parent: Indexes
    total: Numbers
    levels: list[slice]

    @classmethod
    def merged(cls, function: Indexes, parent: Indexes, own: Numbers) -> Self:
        depth = _depths(parent)
        order = np.argsort(depth, kind="stable")
        node = np.full(len(parent) + 1, NO_STACK, np.int64)
        keys, levels, count = [np.empty(0, np.int64)], [], 0
        for first, end in pairwise([0, *np.cumsum(np.bincount(depth)).tolist()]):
            rows = order[first:end]
            distinct, places = np.unique(
                node[parent[rows]] << 32 | function[rows], return_inverse=True
            )
            node[rows] = count + places
            keys.append(distinct)
            levels.append(slice(count, count := count + len(distinct)))
        key = np.concatenate(keys)
        parents = (key >> 32).astype(np.int32)
        weights = np.bincount(node[:-1], own, count).astype(np.float64)
        totals = _subtree_totals(parents, levels, weights)
        return cls(key.astype(np.int32), parents, totals, levels)

    def function_totals(self, count: int) -> Numbers:
        """Return each function's inclusive weight, counting recursive calls once."""
        size = _subtree_totals(self.parent, self.levels, np.ones(len(self.parent), np.int64))
        # Number the nodes so that each subtree is a range, then leave out the nested ranges.
        start = np.zeros(len(size) + 1, np.int64)
        for level in self.levels:
            parents, before = self.parent[level], np.cumsum(size[level]) - size[level]
            start[level] = start[parents] + 1 + before - before[np.searchsorted(parents, parents)]
        key = self.function.astype(np.int64) << 32 | start[:-1]
        order = np.argsort(key)
        reach = np.maximum.accumulate((key + size)[order])
        outermost = order[key[order] >= np.append(0, reach[:-1])]
        totals = np.bincount(self.function[outermost], self.total[outermost], count)
        return totals.astype(np.float64)


def _subtree_totals(parent: Indexes, levels: list[slice], own: NDArray[Any]) -> NDArray[Any]:
    total = own.copy()
    for level in reversed(levels[1:]):
        np.add.at(total, parent[level], total[level].copy())
    return total


def _depths(parent: Indexes) -> NDArray[np.int16]:
    depth, jump = (parent != NO_STACK).astype(np.int32), parent.copy()
    for start in range(0, len(parent), _BLOCK):
        pending = start + np.flatnonzero(jump[start : start + _BLOCK] != NO_STACK)
        while len(pending):
            above = jump[pending]
            depth[pending] += depth[above]
            jump[pending] = further = jump[above]
            pending = pending[further != NO_STACK]
    if depth.max(initial=0) >= MAX_STACK_DEPTH:
        raise _too_deep()
    return np.array(depth, np.int16)


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted distinct values, several times as fast as `np.unique`, which hashes."""
    values, is_first = np.sort(values), np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return values[is_first]


def _too_deep() -> InputError:
    return InputError(f"The profile has a stack of more than {MAX_STACK_DEPTH:,} frames.")
