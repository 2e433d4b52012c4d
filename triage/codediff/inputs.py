"""Compares the base and the head of one input."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from triage.codediff import limits
from triage.codediff.differences import Differences, find_differences, moves_by_line
from triage.codediff.estimating import estimates, estimator
from triage.codediff.examples import Sides, excerpt, within_limits
from triage.codediff.listings import check_listing, open_listing
from triage.codediff.listings.function import Function, Listing
from triage.codediff.listings.tools import demangled, demangler
from triage.codediff.matching import Match
from triage.codediff.metrics import largest_first, summed, with_score
from triage.codediff.model import (
    INSTRUCTIONS,
    PERF_SCORE,
    ChangedFunction,
    CodeDiff,
    Example,
    Metrics,
    MissedSide,
    Totals,
)
from triage.codediff.moves import Judge, Move, Witnesses
from triage.errors import InputError
from triage.text import printable, shortened

_BLOCK_BYTES = 1 << 20
_UNNAMED = re.compile(r"<([^<>]*)>")


class Pair(NamedTuple):
    configuration: str
    collection: str
    input: str
    # None if that side lacks the file. Its functions then count as added or removed.
    base: Path | None
    head: Path | None

    @property
    def size(self) -> int:
        """The size of the larger file, in bytes."""
        paths = (path for path in (self.base, self.head) if path and path.is_file())
        return max((path.stat().st_size for path in paths), default=0)


class UnreadableError(Exception):
    def __init__(self, side: MissedSide, reason: str) -> None:
        super().__init__(side, reason)
        self.side, self.reason = side, reason


@dataclass
class Change:
    function: ChangedFunction
    architecture: str
    # The base's and the head's lines. Set only for the largest changes.
    lines: list[list[str]] = field(default_factory=list)
    # For smaller changes: the lines around the differences, and whether some were cut off.
    excerpt: tuple[Sides, bool] | None = None
    # If the lines are equal: the numbers that may be moved addresses, with their line indexes.
    moves: list[tuple[int, Move]] = field(default_factory=list)


@dataclass
class Share:
    """The changes that one process found in its share of an input's functions."""

    changes: list[Change]
    base: Metrics
    head: Metrics
    notes: set[str]
    # Deciding whether these changed needs the evidence of all shares.
    doubtful: list[Change]
    witnesses: Witnesses


def is_identical(pair: Pair) -> bool:
    if not (pair.base and pair.head):
        return False
    with ExitStack() as stack:
        with _reading("base"):
            base = stack.enter_context(pair.base.open("rb"))
        with _reading("head"):
            head = stack.enter_context(pair.head.open("rb"))
        with _reading("both"):
            while (block := base.read(_BLOCK_BYTES)) == head.read(_BLOCK_BYTES):
                if not block:
                    return True
    return False


def compare_share(pair: Pair, examples: int, index: int, shares: int) -> Share:
    if pair.size >= _BLOCK_BYTES:
        gc.collect()  # The previous input's index has reference cycles.
    with _without_collector(), ExitStack() as stack:
        with _reading("base"):
            base = stack.enter_context(open_listing(pair.base)) if pair.base else Listing()
        with _reading("head"):
            head = stack.enter_context(open_listing(pair.head)) if pair.head else Listing()
        found = find_differences(base, head, index, shares)
        changes = _changes(pair, found.changed, found)
        _add_lines(changes, examples)
        doubtful = _changes(pair, [match for match, _ in found.doubtful], found)
        for change, (old, new) in doubtful:
            if old and new:
                change.lines = [old.lines(), new.lines()]
                change.moves = list(moves_by_line(old, new))
    return Share(
        [change for change, _ in changes],
        base=summed(found.metrics[0].values()),
        head=summed(found.metrics[1].values()),
        notes=base.notes | head.notes,
        doubtful=[change for change, _ in doubtful],
        witnesses=found.witnesses if doubtful or shares > 1 else Witnesses(),
    )


@contextmanager
def _without_collector() -> Iterator[None]:
    """Disable garbage collection, which would scan the function index repeatedly in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _reading(side: MissedSide) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UnreadableError(side, str(error)) from None
    except OSError as error:
        raise UnreadableError(side, f"It cannot be read: {error.strerror}.") from None


def _changes(
    pair: Pair, matches: list[Match], differences: Differences
) -> list[tuple[Change, Match]]:
    shown: list[Function] = [each for base, head in matches if (each := head or base)]
    names = demangled([function.name for function in shown])
    found = []
    for match, function, name in zip(matches, shown, names, strict=True):
        file = f"{pair.input}({function.place})" if function.place else pair.input
        base, head = differences.metrics_of(match)
        texts = map(as_name, (name, pair.configuration, pair.collection, file))
        changed = ChangedFunction(next(texts), next(texts), next(texts), next(texts), base, head)
        found.append((Change(changed, function.architecture), match))
    return sorted(found, key=lambda each: largest_first(each[0].function))


def _add_lines(ranked: list[tuple[Change, Match]], examples: int) -> None:
    """Attach listings to as many changes as may be estimated or shown."""
    whole = max(min(examples, limits.WHOLE_EXAMPLES), limits.MAX_ESTIMATES_PER_INPUT)
    room = limits.MAX_RESULT_LINES
    for rank, (change, match) in enumerate(ranked[: max(examples, whole)]):
        base, head = (side.lines() if side else [] for side in match)
        if rank < whole:
            change.lines = [base, head]
            continue
        change.excerpt = excerpt(base, head, is_whole=False)
        if (room := room - sum(map(len, change.excerpt[0]))) < 0:
            return


def as_name(text: str) -> str:
    return shortened(text, limits.MAX_NAME_LENGTH)


def identical_result(pair: Pair) -> CodeDiff:
    """Return the result for identical files, which are validated but not disassembled."""
    with _reading("both"):
        notes = check_listing(pair.base) if pair.base else set()
    totals = replace(_totals(pair, 0, {}, {}), identical=1, partial=int(bool(notes)))
    return CodeDiff(perf_triage_codediff=1, totals=[totals], functions=[], notes=sorted(notes))


def _judged(shares: Sequence[Share]) -> Iterator[Change]:
    """Yield the doubtful functions that did change, adding the numbers to their lines."""
    judge = Judge([share.witnesses for share in shares])
    for change in (change for share in shares for change in share.doubtful):
        changed = [(line, move) for line, move in change.moves if not judge.is_moved(move)]
        for line, move in changed:
            for lines, number in zip(change.lines, (move.base, move.head), strict=True):
                if f"{number:#x}" not in lines[line]:
                    lines[line] = _UNNAMED.sub(rf"<\1 at {number:#x}>", lines[line])
        if changed:
            yield change


def result(pair: Pair, shares: Sequence[Share], examples: int) -> CodeDiff:
    changes = [*(change for share in shares for change in share.changes), *_judged(shares)]
    changes.sort(key=lambda change: largest_first(change.function))
    notes = {note for share in shares for note in share.notes}
    base, head = summed(share.base for share in shares), summed(share.head for share in shares)
    totals = replace(_totals(pair, len(changes), base, head), partial=int(bool(notes)))
    if estimated := _estimate(changes[: limits.MAX_ESTIMATES_PER_INPUT]):
        base = with_score(base, (function.base for function in estimated))
        head = with_score(head, (function.head for function in estimated))
        totals = replace(totals, base=base, head=head, is_estimate=True)
    if not estimator() and any(change.architecture for change in changes):
        notes.add("There is no estimate of PerfScore, since llvm-mca is not installed.")
    if not demangler() and any(change.function.name.startswith("_Z") for change in changes):
        notes.add("Names are not demangled, since c++filt is not installed.")
    return CodeDiff(
        perf_triage_codediff=1,
        totals=[totals],
        functions=[change.function for change in changes[: limits.MAX_FUNCTIONS]],
        examples=within_limits(_examples(changes[:examples])),
        notes=sorted(notes),
    )


def _totals(pair: Pair, changed: int, base: Metrics, head: Metrics) -> Totals:
    return Totals(
        configuration=as_name(pair.configuration),
        collection=as_name(pair.collection),
        inputs=1,
        identical=0,
        changed_functions=changed,
        base=base,
        head=head,
    )


def _estimate(changes: list[Change]) -> list[ChangedFunction]:
    """Add PerfScore to the functions where every side has an estimate, and return those."""
    estimated = []
    for architecture in {change.architecture for change in changes}:
        fit = [c for c in changes if c.architecture == architecture and _is_short(c.function)]
        scores = estimates([lines for change in fit for lines in change.lines], architecture)
        for index, change in enumerate(fit):
            sides = enumerate((change.function.base, change.function.head), 2 * index)
            present = {number: metrics for number, metrics in sides if metrics}
            if present.keys() <= scores.keys():
                for number, metrics in present.items():
                    metrics[PERF_SCORE] = scores[number]
                estimated.append(change.function)
    return estimated


def _is_short(function: ChangedFunction) -> bool:
    longest = max(side.get(INSTRUCTIONS, 0) for side in (function.base, function.head))
    return longest <= limits.MAX_ESTIMATED_INSTRUCTIONS


def _examples(changes: list[Change]) -> Iterator[Example]:
    listed = list(takewhile(lambda change: change.lines or change.excerpt, changes))
    excerpts = [c.excerpt or excerpt(c.lines[0], c.lines[1], is_whole=True) for c in listed]
    spelled = iter(demangled([line for sides, _ in excerpts for side in sides for line in side]))
    for change, (sides, is_cut) in zip(listed, excerpts, strict=True):
        base, head = ([_shown(next(spelled)) for _ in side] for side in sides)
        yield Example(change.function, base, head, is_cut)


def _shown(line: str) -> str:
    """Shorten a long line in the middle, since a final hash or operand may be the only diff."""
    half = limits.MAX_LINE_LENGTH // 2
    is_long = len(line) > limits.MAX_LINE_LENGTH
    return printable(f"{line[:half]}…{line[1 - half :]}" if is_long else line).replace("\n", " ")
