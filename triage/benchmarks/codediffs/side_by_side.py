"""Lays out two listings in two columns, with a few lines of context around each change."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice, zip_longest
from typing import NamedTuple

from triage.toolkit.codediff.examples import gap_size

_CONTEXT = 3
# Counted from the first difference. Matching more lines is too slow for a page.
_MAX_LINES = 1000
_MAX_ROWS = 250


class ListingLine(NamedTuple):
    number: int
    text: str


class DiffRow(NamedTuple):
    """One row of the table. A row without lines marks omitted equal lines."""

    base: ListingLine | None = None
    head: ListingLine | None = None
    differs: bool = False


class DiffTable(NamedTuple):
    rows: list[DiffRow]
    is_cut: bool


def side_by_side(base: Sequence[str], head: Sequence[str]) -> DiffTable:
    alike = next((n for n, (a, b) in enumerate(zip_longest(base, head)) if a != b), 0)
    start = max(alike - _CONTEXT, 0)
    end = start + _MAX_LINES
    old, new = _numbered(base)[start:end], _numbered(head)[start:end]
    rows = list(islice(_rows(old, new, _CONTEXT), _MAX_ROWS + 1))
    return DiffTable(rows[:_MAX_ROWS], len(rows) > _MAX_ROWS or base[end:] != head[end:])


def full_side_by_side(base: Sequence[str], head: Sequence[str]) -> DiffTable:
    return DiffTable(list(_rows(_numbered(base), _numbered(head), len(base) + len(head))), False)


def _numbered(lines: Sequence[str]) -> list[ListingLine]:
    return list(map(ListingLine, accumulate(gap_size(line) or 1 for line in lines), lines))


def _rows(base: list[ListingLine], head: list[ListingLine], context: int) -> Iterator[DiffRow]:
    matcher = SequenceMatcher(None, [line.text for line in base], [line.text for line in head])
    for index, hunk in enumerate(matcher.get_grouped_opcodes(context)):
        if index:
            yield DiffRow()
        for _, base_start, base_end, head_start, head_end in hunk:
            for left, right in zip_longest(base[base_start:base_end], head[head_start:head_end]):
                is_same = bool(left and right and left.text == right.text)
                is_gap = is_same and gap_size(left.text)
                yield DiffRow() if is_gap else DiffRow(left, right, not is_same)
