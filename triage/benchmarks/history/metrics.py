"""Matches results to stored metrics, even when labels were added to a benchmark's name."""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import sqlalchemy as sa

from triage.benchmarks.models import Metric, PendingReport
from triage.core.db import db
from triage.core.db.queries import fetch, insert_for_ids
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
from triage.toolkit.reports.model import Better, Result

MAX_METRICS = 50_000

_BATCH_SIZE = 500
_PLACES = sorted(LOCATION_LABELS)


@dataclass(slots=True)
class MetricRow:
    """A `Metric` as plain values, which load and change many times quicker."""

    # 0 until it is stored.
    id: int
    name_key: str
    benchmark: str
    name: str
    unit: str
    better: Better | None
    labels: dict[str, str]


class MetricChanges(NamedTuple):
    added: list[MetricRow]
    # Their name, direction or location changed.
    renamed: list[MetricRow]
    # Only their other labels changed.
    relabelled: list[MetricRow]


_COLUMNS = [field.name for field in fields(MetricRow)]
_BY_NAME_KEY = sa.select(*(getattr(Metric, name) for name in _COLUMNS)).where(
    Metric.project_id == sa.bindparam("project"),
    Metric.name_key.in_(sa.bindparam("keys", expanding=True)),
    Metric.is_published(),
)


def metric_key(result: Result) -> tuple[str, str]:
    return result.benchmark, result.metric


def name_keys_of(results: Iterable[Result]) -> str:
    return " ".join({_name_key(each.benchmark, each.metric) for each in results})


def metrics_of(project_id: int, results: Sequence[Result]) -> dict[tuple[str, str], MetricRow]:
    """Return the stored metrics of these results, by `metric_key`.

    The results may be of several reports. A name that stands for several metrics is left out.
    """
    distinct = list({(metric_key(each), _place(each.labels)): each for each in results}.values())
    found: dict[tuple[str, str], list[MetricRow | None]] = defaultdict(list)
    for result, metric in zip(distinct, MetricMatch(project_id, distinct).matches, strict=True):
        found[metric_key(result)].append(metric)
    return {key: first for key, (first, *others) in found.items() if first and not others}


def metric_ids_for(project_id: int, results: Sequence[Result]) -> list[int | None]:
    metrics = metrics_of(project_id, results)
    return [found.id if (found := metrics.get(metric_key(each))) else None for each in results]


def new_metric(project_id: int, result: Result) -> Metric:
    return Metric(project_id=project_id, **_values_of(_new_row(result)))


def insert_metrics(pending: PendingReport, new: Sequence[MetricRow]) -> None:
    """Store the metrics as hidden ones, and give them their IDs. Call it in a transaction."""
    if not new:
        return
    # Keys that start alike are next to each other in their index, so fewer pages are written.
    prefix = secrets.token_hex(14)
    by_key = {f"{prefix}{number:04x}": each for number, each in enumerate(new)}
    shared = {"project_id": pending.project_id, "pending_id": pending.id}
    rows = [_values_of(each) | shared | {"key": key} for key, each in by_key.items()]
    for key, metric_id in insert_for_ids(Metric, rows, by="key").items():
        by_key[key].id = metric_id


def update_metrics(changed: Sequence[MetricRow], *columns: str) -> None:
    if changed:
        table = Metric.metadata.tables[Metric.__tablename__]
        rows = [{"metric": each.id} | _values_of(each, columns) for each in changed]
        db.session.execute(table.update().where(table.c.id == sa.bindparam("metric")), rows)


class MetricMatch:
    """Pairs one report's results with the project's metrics. It writes nothing."""

    def __init__(self, project_id: int, results: Sequence[Result]) -> None:
        self._results = results
        keys = sorted({_name_key(each.benchmark, each.metric) for each in results})
        self._stored = [
            MetricRow(*row)
            for some in batched(keys, _BATCH_SIZE)
            for row in fetch(_BY_NAME_KEY, project=project_id, keys=some).all()
        ]
        self._before = [(each.benchmark, each.better, each.labels) for each in self._stored]
        self._added: list[MetricRow] = []
        # For each result, its metric, or None if it is new.
        self.matches = self._match()

    def adopt(self, index: int) -> MetricRow:
        """Return the metric as it will be once that result has entered the history."""
        result, metric = self._results[index], self.matches[index]
        if metric is None:
            self._added.append(metric := _new_row(result))
        else:
            _update(metric, result)
        return metric

    def changes(self) -> MetricChanges:
        """Return what adopting the results has changed."""
        if self._added:
            disambiguate_metrics([*self._stored, *self._added])
        changes = MetricChanges(self._added, [], [])
        for metric, (benchmark, better, labels) in zip(self._stored, self._before, strict=True):
            has_moved = metric.labels != labels and _place(metric.labels) != _place(labels)
            if has_moved or (metric.benchmark, metric.better) != (benchmark, better):
                changes.renamed.append(metric)
            elif metric.labels != labels:
                changes.relabelled.append(metric)
        return changes

    def _match(self) -> list[MetricRow | None]:
        old = [Identity(each.benchmark, each.name, each.labels) for each in self._stored]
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


def _new_row(result: Result) -> MetricRow:
    names = result.benchmark, result.metric
    return MetricRow(0, _name_key(*names), *names, result.unit, result.better, result.labels)


def _values_of(metric: MetricRow, columns: Sequence[str] = _COLUMNS[1:]) -> dict[str, Any]:
    return {name: getattr(metric, name) for name in columns}


def _update(metric: MetricRow, result: Result) -> None:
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


def disambiguate_metrics(metrics: Iterable[Metric | MetricRow]) -> None:
    """Add labels to metrics that share a name, as one report would: `Get [package=cache]`."""
    groups = defaultdict(list)
    for metric in metrics:
        groups[split_name(metric.benchmark, metric.labels)[0], metric.name].append(metric)
    for group in (group for group in groups.values() if len(group) > 1):
        differing = {key for key in LOCATION_LABELS if len({m.labels.get(key) for m in group}) > 1}
        taken = {metric.benchmark for metric in group if metric.id}
        for metric in group:
            keys = differing - split_name(metric.benchmark, metric.labels)[1]
            labels = {key: text for key, text in metric.labels.items() if key in keys}
            if (name := with_labels(metric.benchmark, labels)) not in taken:
                metric.benchmark = name


def check_metric_limit(project_id: int, new: int) -> None:
    if not new:
        return
    is_own = Metric.project_id == project_id, Metric.is_published()
    if fetch(sa.select(sa.func.count()).where(*is_own)).scalar_one() + new > MAX_METRICS:
        raise InputError(
            f"The project would have more metrics than the limit of {MAX_METRICS:,}. "
            "Do the benchmarks' names change from run to run?"
        )


def _place(labels: Mapping[str, str]) -> tuple[str | None, ...]:
    return tuple(map(labels.get, _PLACES))


def _name_key(benchmark: str, metric: str) -> str:
    """Hash the names without added labels, which are in brackets and may change."""
    names = f"{benchmark.partition(' [')[0]}\n{metric}"
    return hashlib.sha256(names.encode()).hexdigest()[:32]
