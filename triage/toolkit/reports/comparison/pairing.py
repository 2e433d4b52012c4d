"""Pairs the results of two sides, and accounts for every one that cannot be paired."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from triage.lib.sequences import group_by
from triage.toolkit.reports.comparison.model import ComparisonProblem, ProblemKind
from triage.toolkit.reports.identity import (
    LOCATION_LABELS,
    FailureIndex,
    identity_of,
    labels_agree,
    match_identities,
    merge_repeats,
    split_name,
    with_labels,
)
from triage.toolkit.reports.model import Failure, Result
from triage.toolkit.reports.units import in_unit

# The name shown for a failure that belongs to no single benchmark, package or target.
_WHOLE_RUN = "the run"
_PLACES = sorted(LOCATION_LABELS)

# The package and the target, as far as they are known.
_Place = tuple[str, ...]


@dataclass
class PairedResults:
    # The head is in the unit of the base.
    pairs: list[tuple[Result, Result]] = field(default_factory=list)
    removed: list[Result] = field(default_factory=list)
    added: list[Result] = field(default_factory=list)
    problems: list[ComparisonProblem] = field(default_factory=list)

    def add_failed(self, benchmark: str, reason: str) -> None:
        self.problems.append(ComparisonProblem(ProblemKind.FAILED, benchmark, "", reason))

    def add_incomparable(self, name: str, metric: str, reason: str, *, blocks: bool = True) -> None:
        problem = ComparisonProblem(ProblemKind.INCOMPARABLE, name, metric, reason, blocks)
        self.problems.append(problem)


def pair_results(
    base: Sequence[Result],
    head: Sequence[Result],
    base_failures: Sequence[Failure] = (),
    head_failures: Sequence[Failure] = (),
) -> PairedResults:
    """Pair the results of base and head. Neither side may have repeats; merge those first."""
    pairing = PairedResults()
    failed_before, failed_now = FailureIndex(base_failures), FailureIndex(head_failures)
    matches = match_identities(list(map(identity_of, base)), list(map(identity_of, head)))
    for index, new in enumerate(head):
        failure = failed_now.for_benchmark(new.benchmark, new.labels)
        if index in matches:
            old = base[matches[index]]
            earlier = failed_before.for_benchmark(old.benchmark, old.labels)
            _pair(pairing, old, new, earlier, failure)
        elif not failure:
            pairing.added.append(new)
    matched, unpaired = set(matches.values()), group_by(pairing.added, _plain_key)
    places = {key: set(map(_place, results)) for key, results in unpaired.items()}
    for old in (old for index, old in enumerate(base) if index not in matched):
        _account_for_missing(pairing, old, failed_now, places.get(_plain_key(old), set()))
    reported = {problem.benchmark for problem in pairing.problems}
    pairing.problems += _other_failures(pairing, head_failures, failed_before, reported)
    # A failed benchmark is reported once, however many metrics it has.
    pairing.problems = list(dict.fromkeys(pairing.problems))
    return pairing


def _pair(
    pairing: PairedResults, old: Result, new: Result, before: Failure | None, now: Failure | None
) -> None:
    # A command may exit non-zero on purpose, so results with the same failure are compared.
    if now and not (before and before.reason == now.reason):
        pairing.add_failed(new.benchmark, now.reason)
    elif before and not now:
        pairing.add_incomparable(new.benchmark, "", f"in the base {before.reason}", blocks=False)
    elif converted := in_unit(new, old.unit):
        pairing.pairs.append((old, converted))
    else:
        reason = f"its unit changed from {old.unit or 'none'} to {new.unit or 'none'}"
        pairing.add_incomparable(new.benchmark, new.metric, reason)


def _account_for_missing(
    pairing: PairedResults, old: Result, failures: FailureIndex, places: set[_Place]
) -> None:
    if failure := failures.for_benchmark(old.benchmark, old.labels):
        pairing.add_failed(old.benchmark, failure.reason)
    elif failure := failures.for_run(old.labels):
        pairing.add_failed(old.benchmark, f"its run ended early: {failure.reason}")
    elif _may_be_among(old, places):
        reason = "several benchmarks have this name, and one side does not say which is which"
        pairing.add_incomparable(old.benchmark, old.metric, reason)
    else:
        pairing.removed.append(old)


def _plain_key(result: Result) -> tuple[str, str]:
    return split_name(result.benchmark, result.labels)[0], result.metric


def _place(result: Result) -> _Place:
    return tuple(result.labels[key] for key in _PLACES if key in result.labels)


def _may_be_among(old: Result, places: set[_Place]) -> bool:
    """Return whether `old` may match an unpaired head result, as one side's location is unknown."""

    def is_known(place: _Place) -> bool:
        # Without cargo's standard error, targets are only numbered.
        return bool(place) and not place[-1].startswith("#")

    own = _place(old)
    return any(each != own and not (is_known(own) and is_known(each)) for each in places)


def _other_failures(
    pairing: PairedResults, failures: Sequence[Failure], earlier: FailureIndex, reported: set[str]
) -> Iterator[ComparisonProblem]:
    """Yield the failures that no base result accounts for, such as that of a new benchmark."""
    named = [failure for failure in failures if failure.benchmark]
    index = FailureIndex(named)
    known: list[tuple[str, dict[str, str]]] = [(name, {}) for name in reported]
    known += [(new.benchmark, new.labels) for _, new in pairing.pairs] if named else []
    accounted = {id(index.for_benchmark(name, labels)) for name, labels in known}
    for failure in failures:
        if id(failure) in accounted:
            continue
        if failure.benchmark:
            name = failure.benchmark
            before = earlier.for_benchmark(name, failure.labels)
        elif any(labels_agree(each.labels, failure.labels, _PLACES) for each in named) or any(
            each.reason.endswith(failure.reason) for each in pairing.problems
        ):
            continue  # Its cause or its effect is already reported.
        else:
            name = next(filter(None, map(failure.labels.get, _PLACES)), _WHOLE_RUN)
            before = earlier.for_run(failure.labels)
        reason = f"{failure.reason}, and it failed in the base too" if before else failure.reason
        yield ComparisonProblem(ProblemKind.FAILED, name, "", reason, is_blocking=not before)


def pool_results(results: Iterable[Result]) -> list[Result]:
    """Merge the results of several reports. A repeat counts with its median and all its samples."""

    def identity(result: Result) -> object:
        name, keys = split_name(result.benchmark, result.labels)
        labels = tuple((key, result.labels.get(key)) for key in sorted(keys | LOCATION_LABELS))
        return name, result.metric, labels

    merged = list(map(merge_repeats, group_by(results, identity).values()))
    # Each report may hold one package, so a shared name may only show now.
    counts = Counter((each.benchmark, each.metric) for each in merged)
    shared = {benchmark for (benchmark, _), count in counts.items() if count > 1}
    return [_with_place(each) if each.benchmark in shared else each for each in merged]


def _with_place(result: Result) -> Result:
    place = {key: result.labels[key] for key in _PLACES if key in result.labels}
    return replace(result, benchmark=with_labels(result.benchmark, place))
