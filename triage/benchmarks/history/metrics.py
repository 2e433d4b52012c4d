"""Matches results to stored metrics, even when labels were added to a benchmark's name."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from triage.benchmarks.models import Metric
from triage.core.db import db
from triage.lib.errors import InputError
from triage.lib.sequences import batched
from triage.toolkit.reports.identity import (
    LOCATION_LABELS,
    Identity,
    identity_of,
    labels_agree,
    match_identities,
    split_name,
    with_labels,
)
from triage.toolkit.reports.model import Result

MAX_METRICS = 50_000

_BATCH_SIZE = 500


def metric_key(result: Result) -> str:
    return _digest(result.benchmark, result.metric)


def metrics_of(project_id: int, results: Sequence[Result]) -> dict[str, Metric]:
    """Return the stored metrics of these results, by `metric_key`.

    The results may be of several reports. A name that stands for several metrics is left out.
    """
    distinct = list({(metric_key(each), _place(each.labels)): each for each in results}.values())
    found: dict[str, list[Metric | None]] = defaultdict(list)
    for result, metric in zip(distinct, MetricMatch(project_id, distinct).matches, strict=True):
        found[metric_key(result)].append(metric)
    return {key: first for key, (first, *others) in found.items() if first and not others}


def identity_of_metric(metric: Metric) -> Identity:
    return Identity(metric.benchmark, metric.name, metric.labels)


def new_metric(project_id: int, result: Result) -> Metric:
    return Metric(
        project_id=project_id,
        name_key=_name_key(result.benchmark, result.metric),
        benchmark=result.benchmark,
        name=result.metric,
        unit=result.unit,
        better=result.better,
        labels=result.labels,
    )


class MetricMatch:
    """Pairs one report's results with the project's metrics."""

    def __init__(self, project_id: int, results: Sequence[Result]) -> None:
        self._project_id, self._results = project_id, results
        query = sa.select(Metric).where(Metric.project_id == project_id)
        keys = list({_name_key(each.benchmark, each.metric) for each in results})
        self._stored = [
            metric
            for some in batched(keys, _BATCH_SIZE)
            for metric in db.session.scalars(query.where(Metric.name_key.in_(some)))
        ]
        # For each result, its metric, or None if it is new.
        self.matches = self._match()

    def updated(self, indexes: Sequence[int]) -> list[Metric]:
        """Return the metrics of these results, new ones too. Call it in a transaction."""
        new = [index for index in indexes if self.matches[index] is None]
        _check_metric_limit(self._project_id, len(new))
        metrics = []
        for index in indexes:
            result, metric = self._results[index], self.matches[index]
            if metric is None:
                self._stored.append(metric := new_metric(self._project_id, result))
                db.session.add(metric)
            else:
                _update(metric, result)
            metrics.append(metric)
        if new:
            disambiguate_metrics(self._stored)
        db.session.flush()
        return metrics

    def _match(self) -> list[Metric | None]:
        old = list(map(identity_of_metric, self._stored))
        new = list(map(identity_of, self._results))
        # A report may hold only one package, so the same name in another is not a move.
        pairs = match_identities(old, new, follow_moves=False)
        pairs = {n: o for n, o in pairs.items() if _added_labels_are_equal(old[o], new[n])}
        # Any other label, such as a compiler's version, may change while the name stays.
        free = {old[o][:2]: o for o in set(range(len(old))) - set(pairs.values())}
        for n, each in enumerate(new):
            o = None if n in pairs else free.get(each[:2])
            if o is not None and labels_agree(old[o].labels, each.labels, LOCATION_LABELS):
                pairs[n] = o
        return [self._stored[pairs[n]] if n in pairs else None for n in range(len(new))]


def _update(metric: Metric, result: Result) -> None:
    # Labels that were added to the name stay when the benchmark that shared it is gone.
    if len(result.benchmark) > len(metric.benchmark):
        metric.benchmark = result.benchmark
    if result.better and result.better is not metric.better:
        metric.better = result.better
    if result.labels != metric.labels:
        # Package and target tell same-named benchmarks apart, so keep them if a report lacks them.
        kept = {key: text for key, text in metric.labels.items() if key in LOCATION_LABELS}
        metric.labels = kept | result.labels


def _added_labels_are_equal(old: Identity, new: Identity) -> bool:
    """Ensure that `sort` does not continue `sort [size=10]` unless it has that size too."""
    if old.benchmark == new.benchmark:
        return True
    keys = split_name(old.benchmark, old.labels)[1] | split_name(new.benchmark, new.labels)[1]
    return all(old.labels.get(key) == new.labels.get(key) for key in keys)


def disambiguate_metrics(metrics: Iterable[Metric]) -> None:
    """Add labels to metrics that share a name, as one report would: `Get [package=cache]`."""
    groups = defaultdict(list)
    for metric in metrics:
        groups[split_name(metric.benchmark, metric.labels)[0], metric.name].append(metric)
    for group in groups.values():
        differing = {key for key in LOCATION_LABELS if len({m.labels.get(key) for m in group}) > 1}
        taken = {metric.benchmark for metric in group if metric.id}
        for metric in group:
            keys = differing - split_name(metric.benchmark, metric.labels)[1]
            labels = {key: text for key, text in metric.labels.items() if key in keys}
            if (name := with_labels(metric.benchmark, labels)) not in taken:
                metric.benchmark = name


def _check_metric_limit(project_id: int, new: int) -> None:
    count = sa.select(sa.func.count(Metric.id)).where(Metric.project_id == project_id)
    if new and db.session.execute(count).scalar_one() + new > MAX_METRICS:
        raise InputError(
            f"The project would have more metrics than the limit of {MAX_METRICS:,}. "
            "Do the benchmarks' names change from run to run?"
        )


def _place(labels: Mapping[str, str]) -> tuple[str | None, ...]:
    return tuple(map(labels.get, sorted(LOCATION_LABELS)))


def _name_key(benchmark: str, metric: str) -> str:
    """Hash the names without added labels, which are in brackets and may change."""
    return _digest(benchmark.partition(" [")[0], metric)


def _digest(benchmark: str, metric: str) -> str:
    return hashlib.sha256(f"{benchmark}\n{metric}".encode()).hexdigest()[:32]
