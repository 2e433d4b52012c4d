"""Finds the labels, such as a scenario, in which a comparison's regressions cluster."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from triage.lib.sequences import group_by
from triage.lib.text import join_words, pluralize, shorten
from triage.toolkit.reports.comparison import Comparison, Effect

_MAX_SENTENCES = 5
_MAX_VALUES = 6
# The highest accepted chance that random regressions cluster so in any value of a label.
_BY_CHANCE = 0.05
_KINDS = {"real-world": "real-world benchmarks", "stress": "stress tests"}
_FIRST_LABELS = ("kind", "scenario", "profile")


class _Cluster(NamedTuple):
    label: str
    value: str
    regressed: frozenset[str]
    size: int
    # Among all test cases that have the label.
    all_regressed: int
    all_size: int


def describe_clusters(
    comparison: Comparison, quote: Callable[[str], str] = "“{}”".format
) -> list[str]:
    """Return a sentence per cluster. For Markdown, pass `code_span` as `quote`."""
    cases, regressed = _group_by_label(comparison)
    # Two labels that cover the same test cases are reported once.
    found: dict[tuple[frozenset[str], int], _Cluster] = {}
    for label in [*_FIRST_LABELS, *sorted(cases.keys() - set(_FIRST_LABELS))]:
        for cluster in _by_label(label, cases[label], regressed):
            found.setdefault((cluster.regressed, cluster.size), cluster)
    return [_sentence(each, quote) for each in list(found.values())[:_MAX_SENTENCES]]


def describe_label_counts(comparison: Comparison) -> list[str]:
    """Return sentences that count regressions by kind, scenario and profile, clustered or not."""
    cases, regressed = _group_by_label(comparison)
    sentences = []
    for label in _FIRST_LABELS:
        sizes = Counter(cases[label].values())
        hits = Counter(cases[label][name] for name in regressed & cases[label].keys())
        if hits and len(sizes) > 1:
            values = sorted(sizes, key=lambda value: (-hits[value], value))[:_MAX_VALUES]
            counts = (f"{hits[v]:,} of {sizes[v]:,} in “{shorten(v)}”" for v in values)
            sentences.append(f"By {label}, {join_words(counts)} got worse.")
    return sentences


def _group_by_label(comparison: Comparison) -> tuple[dict[str, dict[str, str]], set[str]]:
    """Return each label's value per test case, and the test cases in which a metric regressed."""
    cases: dict[str, dict[str, str]] = defaultdict(dict)
    regressed = set()
    for each in comparison.differences:
        for label, value in each.head.labels.items():
            cases[label].setdefault(each.head.benchmark, value)
        if each.effect is Effect.REGRESSION:
            regressed.add(each.head.benchmark)
    return cases, regressed


def _by_label(label: str, values: dict[str, str], regressed: set[str]) -> Iterator[_Cluster]:
    sizes, hits = Counter(values.values()), group_by(regressed & values.keys(), values.__getitem__)
    total = sum(map(len, hits.values()))
    for value, names in sorted(hits.items(), key=lambda hit: (-len(hit[1]), hit[0])):
        cluster = _Cluster(label, value, frozenset(names), sizes[value], total, len(values))
        if _stands_out(cluster) and _p_value(cluster) * len(sizes) <= _BY_CHANCE:
            yield cluster


def _stands_out(cluster: _Cluster) -> bool:
    """Return whether regressions are at least twice as common in the cluster as elsewhere."""
    inside, others = len(cluster.regressed), cluster.all_size - cluster.size
    outside = cluster.all_regressed - inside
    return inside > 1 and others > 0 and inside * others >= 2 * outside * cluster.size


def _p_value(cluster: _Cluster) -> float:
    """Return the chance of at least this many regressions, by Fisher's exact test."""
    _, _, regressed, size, drawn, everything = cluster
    ways = _log_binomial(everything, drawn)
    return sum(
        math.exp(
            _log_binomial(size, count) + _log_binomial(everything - size, drawn - count) - ways
        )
        for count in range(len(regressed), min(size, drawn) + 1)
    )


def _log_binomial(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)


def _sentence(cluster: _Cluster, quote: Callable[[str], str]) -> str:
    label, value, regressed, size, all_regressed, all_size = cluster
    if label == "kind" and value in _KINDS:
        place = _KINDS[value]
    elif label in _FIRST_LABELS:
        place = f"the {label} {quote(shorten(value))}"
    else:
        place = quote(f"{shorten(label)}={shorten(value)}")
    outside = all_regressed - len(regressed)
    return (
        f"Regressions gather in {place}: {len(regressed):,} of {pluralize(size, 'test case')} "
        f"there got worse, against {f'{outside:,}' if outside else 'none'} of the other "
        f"{all_size - size:,}."
    )
