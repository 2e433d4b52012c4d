"""Finds the functions that differ between two listings."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from triage.toolkit.codediff.listings.model.function import Digest, ListedFunction, Listing
from triage.toolkit.codediff.matching import (
    Group,
    Match,
    changed_strings,
    group_by_name,
    match_group,
)
from triage.toolkit.codediff.model import Metrics
from triage.toolkit.codediff.moves import Move, MoveClassifier, MoveEvidence, doubtful_move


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
    for group in group_by_name(base, head)[index::shares]:
        _compare(group, found)
    if shares == 1:  # An ELF file or assembly is never shared.
        found.changed += changed_strings(base, head)
    classifier = MoveClassifier([found.evidence])
    found.doubtful = [
        each for each in found.doubtful if not all(map(classifier.is_surely_moved, each[1]))
    ]
    return found


def _compare(group: Group, found: Differences) -> None:
    old, new = ([function.digest() for function in side] for side in group)
    for metrics, functions, digests in zip(found.metrics, group, (old, new), strict=False):
        for function, digest in zip(functions, digests, strict=False):
            metrics[id(function)] = digest.metrics
    places = [[function.place for function in side] for side in group]
    if places[0] == places[1] and all(map(Digest.surely_equals, old, new)):
        for base, head, before, after in zip(*group, old, new, strict=True):
            if before.numbers and (moves := found.evidence.add_same(before.numbers, after.numbers)):
                found.doubtful.append(((base, head), moves))
        return
    for match, is_same in match_group(group):
        sides = [[number for _, number in each.numbers()] if each else [] for each in match]
        if not is_same:
            found.changed.append(match)
            found.evidence.add_changed(*sides)
        elif len(sides[0]) == len(sides[1]) and (moves := found.evidence.add_same(*sides)):
            found.doubtful.append((match, moves))


def moves_by_line(base: ListedFunction, head: ListedFunction) -> Iterator[tuple[int, Move]]:
    for (line, old), (_, new) in zip(base.numbers(), head.numbers(), strict=False):
        if move := doubtful_move(old, new):
            yield line, move
