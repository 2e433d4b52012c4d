"""Compares many inputs in parallel, and merges the results."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from triage.lib.errors import InputError, WorkError
from triage.lib.sequences import group_by
from triage.lib.text import join_words
from triage.toolkit.codediff import inputs
from triage.toolkit.codediff.examples import trim_examples
from triage.toolkit.codediff.inputs import InputPair, UnreadableError
from triage.toolkit.codediff.limits import DEFAULT_EXAMPLES, MAX_FUNCTIONS
from triage.toolkit.codediff.listings import Format, format_of
from triage.toolkit.codediff.model import (
    PERF_SCORE,
    ChangedFunction,
    CodeDiff,
    CollectionTotals,
    Metrics,
    Miss,
    largest_first,
    sum_metrics,
    with_score,
)

# For files that are in no sub-folder.
DEFAULT_NAME = "default"

# Listings of this size may be split among processes by function. Each must index all of it.
_SHARED_FROM_BYTES = 20_000_000
_COST_OF_SHARING = 1.3
_MOST_SHARES = 8
# Below this size, comparing is faster than starting a process.
_PARALLEL_FROM_BYTES = 200_000
_JOINED_AT_ONCE = 200

_Map = Callable[..., Iterator[Any]]


def compare_folders(
    base: Path, head: Path, *, jobs: int | None = None, examples: int = DEFAULT_EXAMPLES
) -> CodeDiff:
    """Compare two folders, each laid out as configuration/collection/files."""
    old, new = _find_listings(base), _find_listings(head)
    for folder, own, other in ((base, old, new), (head, new, old)):
        if lacking := sorted({key[0] for key in other} - {key[0] for key in own}):
            raise InputError(f"{folder} has no listing of the configuration {join_words(lacking)}.")
    pairs = [InputPair(*key, old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys())]
    return compare_pairs(pairs, jobs=jobs, examples=examples)


def _find_listings(folder: Path) -> dict[tuple[str, str, str], Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    files: dict[tuple[str, str, str], Path] = {}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        parts = Path(parent).relative_to(folder).parts
        configuration, collection, *_ = *parts[:2], DEFAULT_NAME, DEFAULT_NAME
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            key = configuration, collection, "/".join((*parts[2:], path.name))
            if not path.is_file():
                raise InputError(f"{path} is not a regular file.")
            if files.setdefault(key, path) != path:
                raise InputError(f"{path} and {files[key]} are the same input; rename one.")
    if not files:
        raise InputError(f"{folder} holds no listing.")
    found = {key[0] for key in files}
    for each in sorted(folder.glob("[!.]*/")):
        if each.is_dir() and each.name not in found:
            raise InputError(f"{folder} has no listing of the configuration {each.name}.")
    return files


def compare_pairs(
    pairs: Iterable[InputPair],
    *,
    jobs: int | None = None,
    examples: int = DEFAULT_EXAMPLES,
    miss_unreadable: bool = False,
) -> CodeDiff:
    """Compare the pairs. An unreadable one raises, or with `miss_unreadable` is a `Miss`."""
    pairs = list(pairs)
    jobs = jobs or os.cpu_count() or 1
    if sum(pair.size for pair in pairs) < _PARALLEL_FROM_BYTES and len(pairs) < 2 * jobs + 8:
        jobs = 1
    pairs.sort(key=lambda pair: -pair.size)  # So that no large input runs alone at the end.
    large = inputs_to_split(pairs, jobs)
    others = [pair for pair in pairs if pair not in large]
    compare = partial(_compare, examples=examples, miss_unreadable=miss_unreadable)
    parts: list[CodeDiff] = []
    with _parallel_map(jobs) as spread:
        shared = partial(compare, spread=spread, shares=min(jobs, _MOST_SHARES))
        for part in chain(map(shared, large), spread(compare, others)):
            parts.append(part)
            if len(parts) >= _JOINED_AT_ONCE:
                parts = [merge_diffs(parts, examples)]
    return merge_diffs(parts, examples)


@contextmanager
def _parallel_map(jobs: int) -> Iterator[_Map]:
    if jobs == 1:
        yield map
        return
    # The caller may have threads, which do not survive a fork.
    pool = ProcessPoolExecutor(jobs, mp_context=get_context("spawn"))
    try:
        yield pool.map
    except BrokenProcessPool:
        raise WorkError("A process was killed, perhaps for its memory. Lower --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def inputs_to_split(descending: list[InputPair], jobs: int) -> list[InputPair]:
    """Return the inputs that would keep one process busy long after the others finish."""
    shared, left = [], sum(pair.size for pair in descending)
    for pair in descending:
        if pair.size * jobs <= left * _COST_OF_SHARING:
            break
        if _can_split(pair):
            shared.append(pair)
            left -= pair.size
    return shared


def _can_split(pair: InputPair) -> bool:
    with suppress(InputError, OSError):  # It is reported when the file is compared.
        if pair.size >= _SHARED_FROM_BYTES:
            return all(format_of(p) is Format.OBJDUMP for p in (pair.base, pair.head) if p)
    return False


def _compare(
    pair: InputPair, *, examples: int, miss_unreadable: bool, spread: _Map = map, shares: int = 1
) -> CodeDiff:
    try:
        if inputs.is_identical(pair):
            return inputs.identical_result(pair)
        compare = partial(inputs.compare_share, pair, examples, shares=shares)
        return inputs.result(pair, list(spread(compare, range(shares))), examples)
    except UnreadableError as error:
        if not miss_unreadable:
            path = pair.head if error.side == "head" else pair.base
            raise InputError(f"{path}: {error.reason}") from None
        miss = Miss(pair.configuration, pair.collection, pair.input, error.side, error.reason)
        return CodeDiff(perf_triage_codediff=1, totals=[], functions=[], misses=[miss])


def merge_diffs(parts: Sequence[CodeDiff], examples: int = DEFAULT_EXAMPLES) -> CodeDiff:
    """Merge results. The outcome does not depend on how the inputs were divided."""
    all_totals = chain.from_iterable(part.totals for part in parts)
    totals = group_by(all_totals, lambda each: (each.configuration, each.collection))
    functions = sorted(chain.from_iterable(part.functions for part in parts), key=_rank)
    shown = sorted(
        chain.from_iterable(part.examples for part in parts), key=lambda each: _rank(each.function)
    )
    return CodeDiff(
        perf_triage_codediff=1,
        totals=[_sum_totals(totals[key]) for key in sorted(totals)],
        functions=functions[:MAX_FUNCTIONS],
        misses=sorted(chain.from_iterable(part.misses for part in parts), key=astuple),
        examples=trim_examples(shown[:examples]),
        baseline=next((part.baseline for part in parts if part.baseline), ""),
        baseline_reason=next((part.baseline_reason for part in parts if part.baseline_reason), ""),
        reproduce=next((part.reproduce for part in parts if part.reproduce), ""),
        notes=sorted({note for part in parts for note in part.notes}),
    )


def _rank(function: ChangedFunction) -> tuple[object, ...]:
    scores = (side.get(PERF_SCORE, 0) for side in (function.base, function.head))
    return *largest_first(function), *scores


def _sum_totals(parts: list[CollectionTotals]) -> CollectionTotals:
    estimated = [part for part in parts if part.is_estimate]

    def total(side: Callable[[CollectionTotals], Metrics]) -> Metrics:
        metrics = sum_metrics(map(side, parts))
        return with_score(metrics, map(side, estimated)) if estimated else metrics

    return CollectionTotals(
        configuration=parts[0].configuration,
        collection=parts[0].collection,
        inputs=sum(part.inputs for part in parts),
        identical=sum(part.identical for part in parts),
        changed_functions=sum(part.changed_functions for part in parts),
        base=total(lambda part: part.base),
        head=total(lambda part: part.head),
        is_estimate=bool(estimated),
        partial=sum(part.partial for part in parts),
    )
