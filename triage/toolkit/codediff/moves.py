"""Decides whether an unnamed number that differs is a moved address or a real change.

When data moves, its neighbours move with it, and it moves for every function that uses it. So the
functions that are otherwise unchanged provide the evidence.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from triage.toolkit.codediff.listings.model import Number, NumberKind

_NEAR_BYTES = 1 << 16
_PAGE_BYTES = 4096
_WORD_BYTES = 8
_LARGEST_ALIGNMENT = 32
# A runtime's heap spans no more than this, and starts elsewhere in each run.
_HEAP_BYTES = 1 << 32
_HEAP_DISTANCE = 1 << 24


class Move(NamedTuple):
    kind: NumberKind
    space: str
    base: int
    head: int


def doubtful_move(base: Number, head: Number) -> Move | None:
    """Return None if the numbers are equal, or are certainly addresses of the same thing."""
    kind = max(head.kind, base.kind)
    is_same = base.added == head.added if kind is NumberKind.OFFSET else base.value == head.value
    if is_same or base.kind is NumberKind.ADDRESS or head.kind is NumberKind.ADDRESS:
        return None
    return Move(kind, base.space, base.value, head.value)


@dataclass
class MoveEvidence:
    # By address space, (base, head) pairs of corresponding numbers in unchanged functions.
    pairs: dict[str, set[tuple[int, int]]] = field(default_factory=lambda: defaultdict(set))
    # By side and space, the numbers in functions that changed.
    others: dict[tuple[int, str], set[int]] = field(default_factory=lambda: defaultdict(set))
    # The base's numbers that are certainly addresses in a runtime's heap.
    heap: set[int] = field(default_factory=set)

    def add_same(self, base: Sequence[Number], head: Sequence[Number]) -> list[Move]:
        """Record the numbers of a function with equal lines. Return the undecided moves."""
        moves = []
        for old, new in zip(base, head, strict=False):
            if old.kind is not NumberKind.CONSTANT and new.kind is not NumberKind.CONSTANT:
                self.pairs[old.space].add((old.value, new.value))
            if old.kind is NumberKind.ADDRESS:
                if old.value >= _HEAP_BYTES:
                    self.heap.add(old.value)
            elif old != new and (move := doubtful_move(old, new)):
                moves.append(move)
        return moves

    def add_changed(self, *sides: Sequence[Number]) -> None:
        for side, numbers in enumerate(sides):
            for number in numbers:
                self.others[side, number.space].add(number.value)


class MoveClassifier:
    def __init__(self, shares: Sequence[MoveEvidence]) -> None:
        self._shares = shares
        self._spaces: dict[str, _Space] = {}

    def is_surely_moved(self, move: Move) -> bool:
        """Apply the stricter test, which is valid with evidence from only one share."""
        space, (kind, _, base, head) = self._space(move.space), move
        if kind is NumberKind.CONSTANT:
            return space.shifts_around(base) == [head - base] * 2
        return space.support(base, head) >= 2

    def is_moved(self, move: Move) -> bool:
        space, (kind, _, base, head) = self._space(move.space), move
        if kind is NumberKind.HANDLE:
            return self._is_handle(base, head)
        shift, support, around = head - base, space.support(base, head), space.shifts_around(base)
        if kind is NumberKind.CONSTANT:
            return shift in around
        # Padding before it may have grown or shrunk.
        is_realigned = (base | head) % _WORD_BYTES == 0 and any(
            other and abs(other - shift) < _LARGEST_ALIGNMENT for other in around
        )
        # The end of one section may be the start of the next, on one side alone.
        if support >= 2 or (is_realigned and kind is NumberKind.IMMEDIATE):
            return True
        if space.is_contradicted(base, head):
            return False
        if support or is_realigned:
            return True
        if kind is NumberKind.THREAD_LOCAL:
            return len(around) < 2 or around[0] != around[1]
        is_aligned = kind is NumberKind.IMMEDIATE and shift % _WORD_BYTES == 0 and space.moves > 1
        return is_aligned or shift % _PAGE_BYTES == 0 or space.follows_a_change(base, head)

    def _is_handle(self, base: int, head: int) -> bool:
        index = bisect_left(self._heap, base - _HEAP_BYTES)
        if index < len(self._heap) and self._heap[index] < base + _HEAP_BYTES:
            return True
        return (base | head) % 4 == 0 and abs(head - base) >= _HEAP_DISTANCE

    @cached_property
    def _heap(self) -> list[int]:
        return sorted({address for share in self._shares for address in share.heap})

    def _space(self, name: str) -> "_Space":
        if name not in self._spaces:
            pairs = {pair for share in self._shares for pair in share.pairs.get(name, ())}
            base, head = (
                {number for share in self._shares for number in share.others.get((side, name), ())}
                for side in (0, 1)
            )
            self._spaces[name] = _Space(sorted(pairs), (base, head))
        return self._spaces[name]


class _Space:
    """The evidence for one address space: numbers that are relative to the same origin."""

    def __init__(self, pairs: list[tuple[int, int]], others: tuple[set[int], set[int]]) -> None:
        self._pairs, self._others = pairs, others
        self._by_shift: dict[int, list[int]] = defaultdict(list)
        for base, head in pairs:
            self._by_shift[head - base].append(base)
        self.moves = len(pairs) - len(self._by_shift[0])

    def support(self, base: int, head: int) -> int:
        """Return how many neighbours moved by the same distance."""
        alike = self._by_shift[head - base]
        near = bisect_right(alike, base + _NEAR_BYTES) - bisect_left(alike, base - _NEAR_BYTES)
        return max(near - 1, 0)

    def is_contradicted(self, base: int, head: int) -> bool:
        """Return whether other functions map `base` elsewhere, or something else to `head`."""
        rivals = {*self._by_side[0][base], *self._by_side[1][head]} - {(base, head)}
        support = self.support(base, head)
        return any(old == new or self.support(old, new) >= support for old, new in rivals)

    def shifts_around(self, base: int) -> list[int]:
        """Return how far the nearest neighbour on each side moved."""
        before, after = (bisect_left(self._pairs, (each,)) for each in (base, base + 1))
        nearest = self._pairs[max(before - 1, 0) : before] + self._pairs[after : after + 1]
        return [new - old for old, new in nearest]

    def follows_a_change(self, base: int, head: int) -> bool:
        """Return whether a changed function's data precedes it, on the side where it is higher."""
        side, number = (1, head) if head > base else (0, base)
        known, index = self._known[side], bisect_left(self._known[side], number)
        is_new = index and not self._by_side[side].get(known[index - 1])
        return bool(is_new) or base in self._others[0] or head in self._others[1]

    @cached_property
    def _by_side(self) -> list[dict[int, list[tuple[int, int]]]]:
        sides: list[dict[int, list[tuple[int, int]]]] = [defaultdict(list), defaultdict(list)]
        for pair in self._pairs:
            for side, number in zip(sides, pair, strict=True):
                side[number].append(pair)
        return sides

    @cached_property
    def _known(self) -> list[list[int]]:
        return [sorted({*self._others[side], *(p[side] for p in self._pairs)}) for side in (0, 1)]
