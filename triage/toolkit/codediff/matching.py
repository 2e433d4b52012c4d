"""Pairs the head's functions with the base's, and finds those that differ."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from hashlib import sha256
from itertools import count, zip_longest

from triage.toolkit.codediff.listings.model import (
    UNNAMED,
    FunctionDigest,
    ListedFunction,
    Listing,
    is_same_line,
    stem,
)
from triage.toolkit.codediff.model import Metrics
from triage.toolkit.codediff.moves import Move, MoveClassifier, MoveEvidence, doubtful_move

Group = tuple[list[ListedFunction], list[ListedFunction]]
Match = tuple[ListedFunction | None, ListedFunction | None]


@dataclass
class Differences:
    changed: list[Match] = field(default_factory=list)
    # Functions whose lines are equal except for numbers that may be moved addresses.
    doubtful: list[tuple[Match, list[Move]]] = field(default_factory=list)
    evidence: MoveEvidence = field(default_factory=MoveEvidence)
    # For the base and the head, each function's metrics by its id().
    metrics: tuple[dict[int, Metrics], ...] = field(default_factory=lambda: ({}, {}))

    def metrics_of(self, match: Match) -> Iterator[Metrics]:
        for function, known in zip(match, self.metrics, strict=True):
            yield dict(known.get(id(function)) or function.digest().metrics) if function else {}


def find_differences(base: Listing, head: Listing, index: int, shares: int) -> Differences:
    """Compare share number `index` of the functions, out of `shares`."""
    found = Differences()
    for group in _group_by_name(base, head)[index::shares]:
        _compare_group(group, found)
    if shares == 1:  # An ELF file or assembly is never shared.
        found.changed += _changed_strings(base, head)
    classifier = MoveClassifier([found.evidence])
    found.doubtful = [
        each for each in found.doubtful if not all(map(classifier.is_surely_moved, each[1]))
    ]
    return found


def moves_by_line(base: ListedFunction, head: ListedFunction) -> Iterator[tuple[int, Move]]:
    for (line, old), (_, new) in zip(base.numbers(), head.numbers(), strict=False):
        if move := doubtful_move(old, new):
            yield line, move


def _compare_group(group: Group, found: Differences) -> None:
    old, new = ([function.digest() for function in side] for side in group)
    for metrics, functions, digests in zip(found.metrics, group, (old, new), strict=False):
        for function, digest in zip(functions, digests, strict=False):
            metrics[id(function)] = digest.metrics
    places = [[function.place for function in side] for side in group]
    if places[0] == places[1] and all(map(FunctionDigest.surely_equals, old, new)):
        for base, head, before, after in zip(*group, old, new, strict=True):
            if before.numbers and (moves := found.evidence.add_same(before.numbers, after.numbers)):
                found.doubtful.append(((base, head), moves))
        return
    for match, is_same in _match_group(group):
        sides = [[number for _, number in each.numbers()] if each else [] for each in match]
        if not is_same:
            found.changed.append(match)
            found.evidence.add_changed(*sides)
        elif len(sides[0]) == len(sides[1]) and (moves := found.evidence.add_same(*sides)):
            found.doubtful.append((match, moves))


def _group_by_name(base: Listing, head: Listing) -> list[Group]:
    """Group both sides' functions by name. Local functions and clones may share a name."""
    _number_unnamed(base, head)
    found: dict[str, Group] = defaultdict(lambda: ([], []))
    for side, listing in enumerate((base, head)):
        for function in listing.functions:
            found[stem(function.name)][side].append(function)
    return list(found.values())


def _match_group(group: Group) -> Iterator[tuple[Match, bool]]:
    """Yield each match, and whether its lines are the same.

    Functions are matched within their file first, and the rest across files.
    """
    shared = {each.place for each in group[0]} & {each.place for each in group[1]}
    places: dict[str | None, Group] = defaultdict(lambda: ([], []))
    for side, functions in enumerate(group):
        for function in functions:
            places[function.place if function.place in shared else None][side].append(function)
    for each in places.values():
        same, others = _match_by_content(each)
        yield from ((match, True) for match in same)
        for base, head in zip_longest(*others):
            yield (base, head), bool(base and head and _is_same(base.lines(), head.lines()))


def _changed_strings(base: Listing, head: Listing) -> Iterator[Match]:
    """Yield variables on both sides whose strings differ. Call after reading all functions."""
    old, new = (Listing([f for read in s.other_strings for f in read()]) for s in (base, head))
    for group in filter(all, _group_by_name(old, new)):
        yield from (match for match, is_same in _match_group(group) if all(match) and not is_same)


def _is_same(base: list[str], head: list[str]) -> bool:
    return len(base) == len(head) and all(map(is_same_line, base, head))


def _match_by_content(group: Group) -> tuple[list[Match], Group]:
    """Return the matches with identical lines, and the remaining functions."""
    if not all(group) or len(group[0]) == len(group[1]) == 1:
        return [], group
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    base = dict(enumerate(group[0]))
    for index, function in base.items():
        waiting[_content_hash(function)].append(index)
    same: list[Match] = []
    head = []
    for function in group[1]:
        if equal := waiting[_content_hash(function)]:
            same.append((base.pop(equal.popleft()), function))
        else:
            head.append(function)
    return same, (list(base.values()), head)


def _content_hash(function: ListedFunction) -> bytes:
    return sha256("\n".join(function.lines()).encode()).digest()


def _number_unnamed(base: Listing, head: Listing) -> None:
    """Number a stripped file's functions, pairing them by their code, then by their order."""
    old, new = ([f for f in side.functions if f.name == UNNAMED] for side in (base, head))
    old_keys, new_keys = list(map(_content_hash, old)), list(map(_content_hash, new))
    partners: dict[int, int] = {}
    runs = SequenceMatcher(None, old_keys, new_keys).get_opcodes()
    for kind, old_start, old_end, new_start, new_end in runs:
        if kind == "equal":
            partners.update(zip(range(new_start, new_end), range(old_start, old_end), strict=True))
    taken = set(partners.values())
    moved = {key: index for index, key in enumerate(old_keys) if index not in taken}
    for index, key in enumerate(new_keys):
        if index not in partners and key in moved:
            partners[index] = moved.pop(key)
    taken = set(partners.values())
    for _, old_start, old_end, new_start, new_end in runs:
        left = [index for index in range(new_start, new_end) if index not in partners]
        free = [index for index in range(old_start, old_end) if index not in taken]
        partners.update(zip(left, free, strict=False))
    further = count(len(old))
    for index, function in enumerate(old):
        function.name = f"(unnamed {index + 1})"
    for index, function in enumerate(new):
        function.name = f"(unnamed {(partners[index] if index in partners else next(further)) + 1})"
