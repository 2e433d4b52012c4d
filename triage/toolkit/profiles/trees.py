"""Vectorised operations on trees stored as parent arrays, where parents precede their children."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from triage.lib.errors import InputError
from triage.toolkit.profiles.limits import MAX_STACK_DEPTH
from triage.toolkit.profiles.model import NO_STACK, Flags, Indexes, Numbers, Stacks

UNSET = -2
# Rows per block: small enough for the CPU cache, and it avoids column-sized temporaries.
_BLOCK = 1 << 16
_PARTS = 32


def inherit_values(parent: Indexes, values: NDArray[Any], default: int) -> NDArray[Any]:
    """Return each node's value or, if that is `UNSET`, that of its nearest ancestor with one."""
    # The appended element is for a root's parent, the index -1.
    return _inherit_in_place(parent, np.append(values, np.array(default, values.dtype)))


def _inherit_in_place(parent: Indexes, found: NDArray[Any]) -> NDArray[Any]:
    for start in range(0, len(parent), _BLOCK):
        # Earlier blocks are done, so only this block's nodes can be jumped over.
        jump = parent[start : start + _BLOCK].copy()
        pending = start + np.flatnonzero(found[start : start + _BLOCK] == UNSET)
        above = jump.take(pending - start)
        while len(pending):
            found[pending] = answers = found.take(above)
            still = np.flatnonzero(answers == UNSET)
            pending = pending.take(still)
            jump[pending - start] = above = jump.take(above.take(still) - start)
    return found[:-1]


def nearest_marked(parent: Indexes, marked: Flags) -> Indexes:
    """Return for each node itself or its nearest marked ancestor, or -1 if there is none."""
    own = np.arange(len(marked) + 1, dtype=np.int32)
    own[:-1][~marked], own[-1] = UNSET, NO_STACK
    return _inherit_in_place(parent, own)


def sum_by_key(keys: NDArray[Any], weights: Numbers | None) -> tuple[NDArray[Any], Numbers]:
    """Return the distinct keys, which must not be negative, and the total weight of each."""
    size = int(keys.max(initial=-1)) + 1
    if size > 8 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(places, weights).astype(np.float64)
    totals = sums(keys, weights, size)
    distinct = np.flatnonzero(totals != 0).astype(np.int32)
    return distinct, totals[distinct]


def sums(keys: NDArray[Any], weights: Numbers | None, size: int) -> Numbers:
    """Return the total weight of each key below `size`. Unlike `np.bincount`, it copies nothing."""
    totals = np.zeros(size)
    for start in range(0, len(keys), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.add.at(totals, keys[block], 1.0 if weights is None else weights[block])
    return totals


def starts_run(values: NDArray[Any]) -> Flags:
    """Flag the values that differ from the one before."""
    is_first = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def prune(stacks: Stacks, leaves: NDArray[Any]) -> tuple[Stacks, Indexes]:
    """Return the subtree that leads to these distinct stacks, and their indexes in it."""
    is_kept = np.zeros(len(stacks.parent) + 1, np.bool_)
    is_kept[NO_STACK] = True
    layers = [leaves.astype(np.int32)]
    while len(frontier := layers[-1]):
        if len(layers) > MAX_STACK_DEPTH:
            raise _too_deep()
        is_kept[frontier] = True
        above = stacks.parent[frontier]
        layers.append(_distinct(above[~is_kept[above]]))
    kept = np.concatenate(layers)
    del layers
    kept.sort()
    parents = stacks.parent[kept]
    for start in range(0, len(kept), _BLOCK):
        block = parents[start : start + _BLOCK]
        block[:] = np.where(block == NO_STACK, NO_STACK, np.searchsorted(kept, block))
    places = np.searchsorted(kept, leaves.astype(np.int32)).astype(np.int32)
    return Stacks(stacks.frames, stacks.frame[kept], parents), places


@dataclass(frozen=True)
class CallTree:
    """Stacks merged by function. Nodes are ordered by depth, and siblings are adjacent."""

    function: Indexes
    parent: Indexes
    total: Numbers
    levels: list[slice]

    @classmethod
    def merged(cls, function: Indexes, parent: Indexes, leaves: Indexes, own: Numbers) -> Self:
        """Merge a tree in which only the nodes `leaves` have weight of their own."""
        rows_by_depth = _rows_by_depth(parent)
        node = np.full(len(parent) + 1, NO_STACK, np.int32)
        # Pages that are never written cost nothing.
        functions, parents = np.empty(len(parent), np.int32), np.empty(len(parent), np.int32)
        levels, count = [], 0
        while rows_by_depth:
            rows = rows_by_depth.pop()
            keys = node[parent[rows]].astype(np.int64) << 32 | function[rows]
            distinct, places = np.unique(keys, return_inverse=True)
            node[rows] = count + places
            levels.append(level := slice(count, count := count + len(distinct)))
            functions[level], parents[level] = distinct.astype(np.int32), distinct >> 32
        merged_leaves = node[leaves]
        del node, rows
        totals = sums(merged_leaves, own, count)
        _add_up_subtrees(parents, levels, totals)
        return cls(functions[:count], parents[:count], totals, levels)

    def function_totals(self, count: int) -> Numbers:
        """Return each function's inclusive weight, counting recursive calls once."""
        size = np.ones(len(self.parent), np.int32)
        _add_up_subtrees(self.parent, self.levels, size)
        # Number the nodes so that each subtree is a range, then leave out the nested ranges.
        start = np.zeros(len(size) + 1, np.int32)
        for level in self.levels:
            parents, before = self.parent[level], np.cumsum(size[level]) - size[level]
            start[level] = start[parents] + 1 + before - before[np.searchsorted(parents, parents)]
        totals = np.zeros(count)
        # Sorting takes several times the tree's memory, so a part of the functions goes at a time.
        part_of_node = self.function.astype(np.uint8) % _PARTS
        for part in range(_PARTS):
            nodes = np.flatnonzero(part_of_node == part)
            key = self.function[nodes].astype(np.int64) << 32 | start[nodes]
            nodes = nodes[np.argsort(key)]
            key.sort()
            reach = np.maximum.accumulate(key + size[nodes])
            outermost = nodes[key >= np.append(0, reach[:-1])]
            np.add.at(totals, self.function[outermost], self.total[outermost])
        return totals


def _add_up_subtrees(parent: Indexes, levels: list[slice], values: NDArray[Any]) -> None:
    for level in reversed(levels[1:]):
        np.add.at(values, parent[level], values[level].copy())


def _rows_by_depth(parent: Indexes) -> list[Indexes]:
    """Return the nodes of each depth, the deepest first."""
    depth = _depths(parent)
    ends = np.cumsum(sums(depth, None, depth.max(initial=0) + 1)).astype(np.intp)
    order = np.argsort(depth, kind="stable").astype(np.int32)
    return np.split(order, ends[:-1])[::-1]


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
    values = np.sort(values)
    return values[starts_run(values)]


def _too_deep() -> InputError:
    return InputError(f"The profile has a stack of more than {MAX_STACK_DEPTH:,} frames.")
