"""Prepares what a code diff's pages show. For a large diff, that is kept."""

from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from triage.benchmarks.codediffs import store
from triage.benchmarks.codediffs.models import CODE_DIFF_FILES, StoredCodeDiff
from triage.benchmarks.codediffs.side_by_side import DiffTable, full_side_by_side, side_by_side
from triage.benchmarks.history.pending import results_owner
from triage.core.heavy_work import kept_result
from triage.toolkit.codediff.examples import examples_by_function
from triage.toolkit.codediff.model import ChangedFunction, CodeDiff, ListingExample

T = TypeVar("T")

PER_PAGE = 50

# Listings pack very well, and take long to lay side by side.
_MAX_SMALL_PACKED_BYTES = 20_000


class FunctionRow(NamedTuple):
    number: int
    function: ChangedFunction
    # Without its listings.
    example: ListingExample | None
    columns: DiffTable | None


class DiffPage(NamedTuple):
    # Without its functions and examples.
    diff: CodeDiff
    function_count: int
    rows: list[FunctionRow]


def page_of(stored: StoredCodeDiff, page: int) -> DiffPage:
    """Return that page of the changed functions, or the last one."""
    return _kept(partial(_page, stored.id, page), stored)


def function_of(stored: StoredCodeDiff, number: int) -> FunctionRow | None:
    """Return the function's whole listings, or None if the diff has none. They count from 1."""
    return _kept(partial(_function, stored.id, number), stored)


def _kept(call: partial[T], stored: StoredCodeDiff) -> T:
    is_large = CODE_DIFF_FILES.size([stored.id]) > _MAX_SMALL_PACKED_BYTES
    version = [stored.commit, stored.uploaded_at]
    return kept_result(call, results_owner(stored.project_id), version.copy if is_large else None)


def _page(diff_id: int, page: int) -> DiffPage:
    diff = store.content_of(diff_id)
    pairs = list(zip(diff.functions, examples_by_function(diff), strict=True))
    start = max(min(page - 1, (len(pairs) - 1) // PER_PAGE), 0) * PER_PAGE
    rows = [
        FunctionRow(number, function, _bare(example), side_by_side(example.base, example.head))
        if example
        else FunctionRow(number, function, None, None)
        for number, (function, example) in enumerate(pairs[start : start + PER_PAGE], start + 1)
    ]
    return DiffPage(replace(diff, functions=[], examples=[]), len(pairs), rows)


def _function(diff_id: int, number: int) -> FunctionRow | None:
    examples = examples_by_function(store.content_of(diff_id))
    if not 1 <= number <= len(examples) or not (example := examples[number - 1]):
        return None
    columns = full_side_by_side(example.base, example.head)
    return FunctionRow(number, example.function, _bare(example), columns)


def _bare(example: ListingExample) -> ListingExample:
    return replace(example, base=[], head=[])
