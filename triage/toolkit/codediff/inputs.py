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

from triage.lib.errors import InputError
from triage.lib.text import printable, shorten
from triage.toolkit.codediff import limits
from triage.toolkit.codediff.estimate import estimate_scores, find_estimator
from triage.toolkit.codediff.examples import Sides, excerpt, trim_examples
from triage.toolkit.codediff.listings import check_listing, open_listing
from triage.toolkit.codediff.listings.model import ListedFunction, Listing
from triage.toolkit.codediff.listings.tools import demangle, find_demangler
from triage.toolkit.codediff.matching import Differences, Match, find_differences, moves_by_line
from triage.toolkit.codediff.model import (
    INSTRUCTIONS,
    PERF_SCORE,
    ChangedFunction,
    CodeDiff,
    CollectionTotals,
    ListingExample,
    Metrics,
    MissedSide,
    largest_first,
    sum_metrics,
    with_score,
)
from triage.toolkit.codediff.moves import Move, MoveClassifier, MoveEvidence

_BLOCK_BYTES = 1 << 20
_UNNAMED = re.compile(r"<([^<>]*)>")


class InputPair(NamedTuple):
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
class FunctionChange:
    function: ChangedFunction
    architecture: str
    # The base's and the head's lines. Set only for the largest changes.
    lines: list[list[str]] = field(default_factory=list)
    # For smaller changes: the lines around the differences, and whether some were cut off.
    excerpt: tuple[Sides, bool] | None = None
    # If the lines are equal: the numbers that may be moved addresses, with their line indexes.
    moves: list[tuple[int, Move]] = field(default_factory=list)


@dataclass
class ShareResult:
    """The changes that one process found in its share of an input's functions."""

    changes: list[FunctionChange]
    base: Metrics
    head: Metrics
    notes: set[str]
    # Deciding whether these changed needs the evidence of all shares.
    doubtful: list[FunctionChange]
    evidence: MoveEvidence


def is_identical(pair: InputPair) -> bool:
    if not (pair.base and pair.head):
        return False
    with ExitStack() as stack:
        with _report_unreadable("base"):
            base = stack.enter_context(pair.base.open("rb"))
        with _report_unreadable("head"):
            head = stack.enter_context(pair.head.open("rb"))
        with _report_unreadable("both"):
            while (block := base.read(_BLOCK_BYTES)) == head.read(_BLOCK_BYTES):
                if not block:
                    return True
    return False


def compare_share(pair: InputPair, examples: int, index: int, shares: int) -> ShareResult:
    if pair.size >= _BLOCK_BYTES:
        gc.collect()  # The previous input's index has reference cycles.
    with _gc_disabled(), ExitStack() as stack:
        with _report_unreadable("base"):
            base = stack.enter_context(open_listing(pair.base)) if pair.base else Listing()
        with _report_unreadable("head"):
            head = stack.enter_context(open_listing(pair.head)) if pair.head else Listing()
        found = find_differences(base, head, index, shares)
        changes = _build_changes(pair, found.changed, found)
        _add_lines(changes, examples)
        doubtful = _build_changes(pair, [match for match, _ in found.doubtful], found)
        for change, (old, new) in doubtful:
            if old and new:
                change.lines = [old.lines(), new.lines()]
                change.moves = list(moves_by_line(old, new))
    return ShareResult(
        [change for change, _ in changes],
        base=sum_metrics(found.metrics[0].values()),
        head=sum_metrics(found.metrics[1].values()),
        notes=base.notes | head.notes,
        doubtful=[change for change, _ in doubtful],
        evidence=found.evidence if doubtful or shares > 1 else MoveEvidence(),
    )


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """Disable garbage collection, which would scan the function index repeatedly in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _report_unreadable(side: MissedSide) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UnreadableError(side, str(error)) from None
    except OSError as error:
        raise UnreadableError(side, f"It cannot be read: {error.strerror}.") from None


def _build_changes(
    pair: InputPair, matches: list[Match], differences: Differences
) -> list[tuple[FunctionChange, Match]]:
    shown: list[ListedFunction] = [each for base, head in matches if (each := head or base)]
    names = demangle([function.name for function in shown])
    found = []
    for match, function, name in zip(matches, shown, names, strict=True):
        file = f"{pair.input}({function.place})" if function.place else pair.input
        base, head = differences.metrics_of(match)
        texts = map(shorten_name, (name, pair.configuration, pair.collection, file))
        changed = ChangedFunction(next(texts), next(texts), next(texts), next(texts), base, head)
        found.append((FunctionChange(changed, function.architecture), match))
    return sorted(found, key=lambda each: largest_first(each[0].function))


def _add_lines(ranked: list[tuple[FunctionChange, Match]], examples: int) -> None:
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


def shorten_name(text: str) -> str:
    return shorten(text, limits.MAX_NAME_LENGTH)


def identical_result(pair: InputPair) -> CodeDiff:
    """Return the result for identical files, which are validated but not disassembled."""
    with _report_unreadable("both"):
        notes = check_listing(pair.base) if pair.base else set()
    totals = replace(_totals(pair, 0, {}, {}), identical=1, partial=int(bool(notes)))
    return CodeDiff(perf_triage_codediff=1, totals=[totals], functions=[], notes=sorted(notes))


def _confirmed_changes(shares: Sequence[ShareResult]) -> Iterator[FunctionChange]:
    """Yield the doubtful functions that did change, adding the numbers to their lines."""
    classifier = MoveClassifier([share.evidence for share in shares])
    for change in (change for share in shares for change in share.doubtful):
        changed = [(line, move) for line, move in change.moves if not classifier.is_moved(move)]
        for line, move in changed:
            for lines, number in zip(change.lines, (move.base, move.head), strict=True):
                if f"{number:#x}" not in lines[line]:
                    lines[line] = _UNNAMED.sub(rf"<\1 at {number:#x}>", lines[line])
        if changed:
            yield change


def result(pair: InputPair, shares: Sequence[ShareResult], examples: int) -> CodeDiff:
    changes = [change for share in shares for change in share.changes]
    changes += _confirmed_changes(shares)
    changes.sort(key=lambda change: largest_first(change.function))
    notes = {note for share in shares for note in share.notes}
    base = sum_metrics(share.base for share in shares)
    head = sum_metrics(share.head for share in shares)
    totals = replace(_totals(pair, len(changes), base, head), partial=int(bool(notes)))
    if estimated := _estimate(changes[: limits.MAX_ESTIMATES_PER_INPUT]):
        base = with_score(base, (function.base for function in estimated))
        head = with_score(head, (function.head for function in estimated))
        totals = replace(totals, base=base, head=head, is_estimate=True)
    if not find_estimator() and any(change.architecture for change in changes):
        notes.add("There is no estimate of PerfScore, since llvm-mca is not installed.")
    if not find_demangler() and any(change.function.name.startswith("_Z") for change in changes):
        notes.add("Names are not demangled, since c++filt is not installed.")
    return CodeDiff(
        perf_triage_codediff=1,
        totals=[totals],
        functions=[change.function for change in changes[: limits.MAX_FUNCTIONS]],
        examples=trim_examples(_build_examples(changes[:examples])),
        notes=sorted(notes),
    )


def _totals(pair: InputPair, changed: int, base: Metrics, head: Metrics) -> CollectionTotals:
    return CollectionTotals(
        configuration=shorten_name(pair.configuration),
        collection=shorten_name(pair.collection),
        inputs=1,
        identical=0,
        changed_functions=changed,
        base=base,
        head=head,
    )


def _estimate(changes: list[FunctionChange]) -> list[ChangedFunction]:
    """Add PerfScore to the functions where every side has an estimate, and return those."""
    estimated = []
    for architecture in {change.architecture for change in changes}:
        fit = [c for c in changes if c.architecture == architecture and _is_short(c.function)]
        scores = estimate_scores([lines for change in fit for lines in change.lines], architecture)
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


def _build_examples(changes: list[FunctionChange]) -> Iterator[ListingExample]:
    with_lines = list(takewhile(lambda change: change.lines or change.excerpt, changes))
    excerpts = [c.excerpt or excerpt(c.lines[0], c.lines[1], is_whole=True) for c in with_lines]
    lines = iter(demangle([line for sides, _ in excerpts for side in sides for line in side]))
    for change, (sides, is_cut) in zip(with_lines, excerpts, strict=True):
        base, head = ([_format_line(next(lines)) for _ in side] for side in sides)
        yield ListingExample(change.function, base, head, is_cut)


def _format_line(line: str) -> str:
    """Shorten a long line in the middle, since a final hash or operand may be the only diff."""
    half = limits.MAX_LINE_LENGTH // 2
    is_long = len(line) > limits.MAX_LINE_LENGTH
    return printable(f"{line[:half]}…{line[1 - half :]}" if is_long else line).replace("\n", " ")
