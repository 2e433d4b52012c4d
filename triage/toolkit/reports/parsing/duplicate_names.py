"""Gives unique names to benchmarks that share one, so that they are not merged as repeats."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from triage.toolkit.reports.model import Failure, Result
from triage.toolkit.reports.parsing.builders import Item, qualify_name

Named = TypeVar("Named", Result, Failure)

# These go into a name only if the other labels leave namesakes, one after the other.
_LAST_RESORTS = ("source", "crate", "jvm", "type", "tags", "occurrence")


def disambiguate(
    results: list[Result], failures: list[Failure]
) -> tuple[list[Result], list[Failure]]:
    """Add the labels that differ to each name that several benchmarks have."""
    # Labels may differ between the metrics of one benchmark.
    by_metric: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        by_metric[result.benchmark][result.metric].append(result.labels)
    keys = {
        name: set[str]().union(*map(_distinguishing_keys, metrics.values()))
        for name, metrics in by_metric.items()
    }
    failed = defaultdict(list)
    for failure in filter(lambda failure: failure.benchmark, failures):
        failed[failure.benchmark].append(failure.labels)
    for name, own in failed.items():
        # A failure may lack labels that only a finished benchmark has.
        known = set[str]().union(*own)
        every = chain(own, *by_metric[name].values())
        shared = [{key: labels[key] for key in labels.keys() & known} for labels in every]
        keys[name] = keys.get(name, set()) | _distinguishing_keys(shared)

    def renamed(named: Named) -> Named:
        distinguishing = keys.get(named.benchmark, ())
        labels = {key: text for key, text in named.labels.items() if key in distinguishing}
        return replace(named, benchmark=qualify_name(named.benchmark, labels))

    return [renamed(result) for result in results], [renamed(failure) for failure in failures]


def _distinguishing_keys(all_labels: list[dict[str, str]]) -> set[str]:
    first, *others = all_labels
    differing = {key for other in others for key, _ in first.items() ^ other.items()}
    keys = differing.difference(_LAST_RESORTS)

    def distinct(among: set[str]) -> int:
        return len({tuple(map(labels.get, sorted(among))) for labels in all_labels})

    for key in _LAST_RESORTS:
        if key in differing and distinct(keys | {key}) > distinct(keys):
            keys.add(key)
    return keys


def number_duplicates(entries: Iterable[tuple[Hashable, Iterable[Item]]]) -> Iterator[Item]:
    """Label a benchmark `occurrence=2` if another origin has given its name and labels before.

    Each entry is an origin, such as a place in a tool's list, and what was read from it.
    """
    origins: dict[object, dict[Hashable, int]] = defaultdict(dict)
    for origin, items in entries:
        for item in items:
            if isinstance(item, str) or not item.benchmark:
                yield item
                continue
            seen = origins[item.benchmark, frozenset(item.labels.items())]
            number = seen.setdefault(origin, len(seen) + 1)
            yield _with_label(item, "occurrence", str(number)) if number > 1 else item


def number_each(entries: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """Number the duplicate names in a list in which each entry is a different benchmark."""
    return number_duplicates(enumerate(entries))


def label_by_order(blocks: Sequence[Sequence[Item]], place: str) -> Iterator[Item]:
    """Label the namesakes `#1` and `#2` among blocks whose package or target the file omits."""
    names = [
        frozenset(item.benchmark for item in block if not isinstance(item, str)) - {""}
        for block in blocks
    ]
    period = _period(names)
    counts = Counter(chain.from_iterable(names[:period]))
    seen = Counter[str]()
    for index, block in enumerate(blocks):
        if index % period == 0:
            seen.clear()
        seen.update(names[index])
        for item in block:
            if isinstance(item, str) or counts[item.benchmark] < 2:
                yield item
            else:
                yield _with_label(item, place, f"#{seen[item.benchmark]}")
    if any(count > 1 for count in counts.values()):
        yield (
            f"Some benchmarks share a name, and the file does not name their {place}s, so they "
            "are numbered in order. Keep the tool's whole output, with its standard error."
        )


def _period(names: list[frozenset[str]]) -> int:
    """Return the number of blocks in one run, if the sequence of blocks repeats."""
    if len(set(names)) > 1:
        for period in range(2, len(names) // 2 + 1):
            if len(names) % period == 0 and names[period:] == names[:-period]:
                return period
    return len(names)


def _with_label(item: Result | Failure, key: str, text: str) -> Result | Failure:
    return replace(item, labels={**item.labels, key: text})
