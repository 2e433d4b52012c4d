"""Matches a benchmark across reports even if its name changes, and merges its repeats.

Benchmarks that share a name ("namesakes") get labels added to it, as in `BenchmarkGet
[package=cache]`. So a name changes whenever a namesake is added or removed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from triage.lib.errors import InputError
from triage.lib.sequences import group_by
from triage.toolkit.reports.model import Failure, Result
from triage.toolkit.reports.units import in_unit
from triage.toolkit.reports.validation import check_numbers, describe_metric

# The labels that say where a benchmark is defined. They tell namesakes apart even across reports.
LOCATION_LABELS = frozenset({"package", "target"})

# Leftover namesakes are compared each with each, which takes quadratic time.
_MAX_LEFTOVER_PAIRS = 10_000


class Identity(NamedTuple):
    benchmark: str
    metric: str
    labels: Mapping[str, str]


def identity_of(result: Result) -> Identity:
    return Identity(result.benchmark, result.metric, result.labels)


def with_labels(name: str, labels: Mapping[str, object]) -> str:
    pairs = ", ".join(f"{key}={labels[key]}" for key in sorted(labels))
    return f"{name} [{pairs}]" if pairs else name


def without_labels(benchmark: str) -> str:
    """Strip what looks like added labels. Prefer `split_name` where the labels are known."""
    return re.sub(r" \[[^=\[]+=.*\]$", "", benchmark)


def split_name(benchmark: str, labels: Mapping[str, str]) -> tuple[str, set[str]]:
    """Return the name without the labels that were added to it, and the keys of those labels."""
    if benchmark.endswith("]"):
        rest, keys = benchmark[:-1], set[str]()
        for key in sorted(labels, reverse=True):
            pair = f"{key}={labels[key]}"
            if rest.endswith(f" [{pair}"):
                plain, earlier_keys = split_name(rest.removesuffix(f" [{pair}"), labels)
                return plain, {key, *keys, *earlier_keys}
            if rest.endswith(f", {pair}"):
                rest = rest.removesuffix(f", {pair}")
                keys.add(key)
    return benchmark, set()


def labels_agree(one: Mapping[str, str], other: Mapping[str, str], keys: Iterable[str]) -> bool:
    """Return whether none of these labels differs. A label that one side lacks is ignored."""
    return all(one[key] == other[key] for key in keys if key in one and key in other)


def merge_repeats(repeats: Sequence[Result]) -> Result:
    """Return one result with the median and all samples, in the unit of the first repeat."""
    first, converted = repeats[0], []
    if len(repeats) == 1:
        return first
    subject = describe_metric(first.benchmark, first.metric)
    for result in repeats:
        if (same := in_unit(result, first.unit)) is None:
            units = f"from {first.unit!r} to {result.unit!r}"
            raise InputError(f"The unit of {subject} changes {units}.")
        converted.append(same)
    values = [result.value for result in converted]
    check_numbers(values, subject)
    samples = tuple(sample for result in converted for sample in result.samples or [result.value])
    return replace(first, value=median(values), samples=samples, spread=None)


class FailureIndex:
    """Finds the failure that names a benchmark."""

    def __init__(self, failures: Iterable[Failure]) -> None:
        self._by_name = group_by(failures, lambda each: split_name(each.benchmark, each.labels)[0])

    def for_benchmark(self, benchmark: str, labels: Mapping[str, str]) -> Failure | None:
        """Return the failure of this benchmark, or of the one that it is a variant of."""
        if not self._by_name:
            return None
        name, keys = split_name(benchmark, labels)
        names = [name]
        # Only Go reports a failure under a shorter name than the results have.
        if name.startswith("Benchmark"):
            names += [name[: end.start()] for end in re.finditer(r"/|-\d+$", name)][::-1]
        return next(filter(None, (self._find(each, labels, keys) for each in names)), None)

    def for_run(self, labels: Mapping[str, str]) -> Failure | None:
        """Return the failure that ended the run of this package or target early."""
        return self._find("", labels, set())

    def _find(self, name: str, labels: Mapping[str, str], keys: set[str]) -> Failure | None:
        for failure in self._by_name.get(name, ()):
            own_keys = split_name(failure.benchmark, failure.labels)[1]
            if labels_agree(failure.labels, labels, LOCATION_LABELS | keys | own_keys):
                return failure
        return None


def match_identities(
    old: Sequence[Identity], new: Sequence[Identity], *, follow_moves: bool = True
) -> dict[int, int]:
    """Map indexes in `new` to the indexes in `old` of the same benchmark and metric, one to one.

    With `follow_moves`, a name that is left over once on each side is one benchmark even if its
    package or target differs. That is right only if both sides are complete.
    """
    groups: dict[tuple[str, str], _Namesakes] = defaultdict(_Namesakes)
    for is_new, side in enumerate((old, new)):
        for index, identity in enumerate(side):
            name, keys = split_name(identity.benchmark, identity.labels)
            group = groups[name, identity.metric]
            group.keys |= keys
            (group.new if is_new else group.old)[index] = identity
    matches: dict[int, int] = {}
    for group in groups.values():
        matches |= group.match(follow_moves=follow_moves)
    return matches


class _Namesakes:
    """The benchmarks of both sides that have one plain name and one metric, by index."""

    def __init__(self) -> None:
        self.old: dict[int, Identity] = {}
        self.new: dict[int, Identity] = {}
        # The labels that tell them apart.
        self.keys = set(LOCATION_LABELS)

    def match(self, *, follow_moves: bool) -> dict[int, int]:
        if not (self.old and self.new):
            return {}
        if len(self.old) == 1 and list(self.old.values()) == list(self.new.values()):
            return dict(zip(self.new, self.old, strict=True))  # Nearly every group is like this.
        matches = self._take(self._equal(lambda each: (each.benchmark, self._values(each))))
        matches |= self._take(self._equal(self._values))
        matches |= self._take(self._agreeing())
        if follow_moves:
            matches |= self._take(self._equal(lambda each: each.benchmark))
        return matches

    def _values(self, identity: Identity) -> tuple[str | None, ...]:
        return tuple(map(identity.labels.get, self.keys))

    def _equal(self, key: Callable[[Identity], object]) -> list[tuple[int, int]]:
        if not (self.old and self.new):
            return []
        old_by_key = group_by(self.old, lambda index: key(self.old[index]))
        return [
            (new, old)
            for new, identity in self.new.items()
            for old in old_by_key.get(key(identity), [])[:2]
        ]

    def _agreeing(self) -> list[tuple[int, int]]:
        if len(self.old) * len(self.new) > _MAX_LEFTOVER_PAIRS:
            return []
        return [
            (new, old)
            for new, one in self.new.items()
            for old, other in self.old.items()
            if labels_agree(one.labels, other.labels, self.keys)
        ]

    def _take(self, candidates: list[tuple[int, int]]) -> dict[int, int]:
        """Remove and return the pairs in which neither has another candidate."""
        if len(candidates) > 1:
            news, olds = (Counter(side) for side in zip(*candidates, strict=True))
            candidates = [(new, old) for new, old in candidates if news[new] == olds[old] == 1]
        for new, old in candidates:
            del self.new[new], self.old[old]
        return dict(candidates)
