"""A one-time repair of series that mixed up benchmarks with the same name.

It split a benchmark's series when a namesake appeared, and it gave namesakes from separate reports
one series. The stored reports still have each point's labels, so nothing is guessed.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from triage.benchmarks.alerts.models import Alert, SeriesChange
from triage.benchmarks.alerts.summary import refresh_alert
from triage.benchmarks.history import points
from triage.benchmarks.history.metrics import disambiguate_metrics, new_metric
from triage.benchmarks.history.pending import (
    changing_history,
    note_history_change,
    slice_transaction,
)
from triage.benchmarks.locks import ALL_PROJECTS
from triage.benchmarks.models import (
    Commit,
    Metric,
    Point,
    Project,
    Series,
    StoredReport,
    point_table,
)
from triage.benchmarks.uploads import contents
from triage.core.db import db, transaction
from triage.core.db.queries import execute_bulk
from triage.lib.errors import InputError
from triage.lib.sequences import batched
from triage.lib.stopping import is_stopping
from triage.toolkit.reports.identity import LOCATION_LABELS, split_name
from triage.toolkit.reports.model import Result

_WAITING = sa.select(Metric.id).where(Metric.awaits_repair.is_(True))
# Each report is unpacked once for so many metrics.
_METRICS_AT_ONCE = 200
_BATCH_SIZE = 500

_Labels = frozenset[tuple[str, str]]


class _PointKey(NamedTuple):
    """The location of one point."""

    system_id: int
    position: int
    report_id: int


def awaits_repair() -> bool:
    return db.session.scalar(_WAITING.limit(1)) is not None


def repair_namesakes() -> None:
    """Repair all metrics that await it. The caller must hold the "alerts" lock."""
    batch = _WAITING.order_by(Metric.id).limit(_METRICS_AT_ONCE)
    while (ids := db.session.scalars(batch).all()) and not is_stopping():
        metrics = sa.select(Metric).where(Metric.id.in_(ids))
        found = _points_by_labels([m for m in db.session.scalars(metrics).all() if _is_suspect(m)])
        for metric_id, by_labels in found.items():
            project = sa.select(Project.key).join(Metric).where(Metric.id == metric_id)
            if key := db.session.scalar(project):
                with changing_history(key), slice_transaction(key):
                    if metric := db.session.get(Metric, metric_id):
                        note_history_change(metric.project_id)
                        _repair(metric, by_labels)
        with transaction(ALL_PROJECTS, bulk=True):
            repaired = sa.update(Metric).where(Metric.id.in_(ids))
            db.session.execute(repaired.values(awaits_repair=False))


def _plain_name(metric: Metric) -> str:
    return split_name(metric.benchmark, metric.labels)[0]


def _added_keys(metric: Metric) -> set[str]:
    return split_name(metric.benchmark, metric.labels)[1]


def _namesakes(metric: Metric, *, only_longer: bool = False) -> list[Metric]:
    query = sa.select(Metric).filter_by(project_id=metric.project_id, name_key=metric.name_key)
    if only_longer:  # One benchmark may have thousands of variants, such as `sort [size=10]`.
        query = query.where(Metric.benchmark.startswith(metric.benchmark[:-1], autoescape=True))
    others = db.session.scalars(query.where(Metric.id != metric.id))
    return [other for other in others if _plain_name(other) == _plain_name(metric)]


def _is_suspect(metric: Metric) -> bool:
    several_at_a_commit = (
        sa.select(Point.position)
        .where(Point.series_id.in_(sa.select(Series.id).filter_by(metric_id=metric.id)))
        .group_by(Point.series_id, Point.position)
        .having(sa.func.count() > 1)
    )
    if LOCATION_LABELS & metric.labels.keys() and db.session.scalar(several_at_a_commit.limit(1)):
        return True
    keys = _added_keys(metric)
    return any(_added_keys(other) > keys for other in _namesakes(metric, only_longer=True))


def _points_by_labels(metrics: list[Metric]) -> dict[int, dict[_Labels, list[_PointKey]]]:
    """Return, by metric ID, its points grouped by the labels of their results."""
    by_id = {metric.id: metric for metric in metrics}
    query = (
        sa.select(Series.metric_id, Series.system_id, Point.position, Point.report_id)
        .join(Point)
        .where(Series.metric_id.in_(by_id))
    )
    results_of = lru_cache(1)(_results_of)
    found: dict[int, dict[_Labels, list[_PointKey]]] = defaultdict(lambda: defaultdict(list))
    for metric_id, *place in db.session.execute(query.order_by(Point.report_id)).all():
        metric, results = by_id[metric_id], results_of(place[-1])
        # An upload since the upgrade may have added labels to the metric's name.
        names = (metric.benchmark, _plain_name(metric))
        if result := next(filter(None, (results.get((n, metric.name)) for n in names)), None):
            found[metric_id][frozenset(result.labels.items())].append(_PointKey(*place))
    return found


def _results_of(report_id: int) -> dict[tuple[str, str], Result]:
    stored = db.session.get(StoredReport, report_id)
    try:
        results = contents.outline_of(stored).results if stored else []
    except InputError:  # It has just been erased.
        return {}
    return {(each.benchmark, each.metric): each for each in results}


def _repair(metric: Metric, by_labels: Mapping[_Labels, list[_PointKey]]) -> None:
    finder = _TargetFinder(metric, by_labels)
    targets = [(finder.of(dict(labels), places), places) for labels, places in by_labels.items()]
    for target, places in targets:
        if target is not metric:
            _move(metric, target, places)
    disambiguate_metrics([metric, *finder.others])
    if _is_empty(metric):
        successor = targets[0][0]
        if all(target is successor for target, _ in targets):
            # Keep the older metric's ID, since more bugs link to it.
            _move(successor, metric, _all_points(successor))
            metric.benchmark, metric.labels = successor.benchmark, successor.labels
            metric = successor
        if _is_empty(metric):
            db.session.delete(metric)


class _TargetFinder:
    """Finds the metric that points with certain labels belong to."""

    def __init__(self, metric: Metric, by_labels: Mapping[_Labels, list[_PointKey]]) -> None:
        self._metric, self.others = metric, _namesakes(metric)
        self._places_at: dict[tuple[int, int], set[_Labels]] = defaultdict(set)
        for labels, places in by_labels.items():
            location = frozenset(pair for pair in labels if pair[0] in LOCATION_LABELS)
            for place in places:
                self._places_at[place[:2]].add(location)

    def of(self, labels: dict[str, str], places: list[_PointKey]) -> Metric:
        metric = self._metric
        twins = [other for other in self.others if _is_named_for(other, labels)]
        if len(twins) == 1:
            return twins[0] if twins[0].unit == metric.unit else metric
        is_own = all(labels.get(key) == metric.labels.get(key) for key in LOCATION_LABELS)
        # A package that was renamed never had a namesake beside it, and keeps its one series.
        if twins or is_own or all(len(self._places_at[place[:2]]) == 1 for place in places):
            return metric
        names_location = _added_keys(metric) & LOCATION_LABELS
        benchmark = _plain_name(metric) if names_location else metric.benchmark
        result = Result(benchmark, metric.name, metric.unit, 0, metric.better, labels=labels)
        db.session.add(new := new_metric(metric.project_id, result))
        self.others.append(new)
        disambiguate_metrics([metric, *self.others])
        db.session.flush()
        return new


def _is_named_for(metric: Metric, labels: dict[str, str]) -> bool:
    keys = _added_keys(metric)
    return bool(keys) and all(metric.labels.get(k) == labels.get(k) for k in keys | LOCATION_LABELS)


def _all_points(metric: Metric) -> list[_PointKey]:
    query = sa.select(Series.system_id, Point.position, Point.report_id).join(Point)
    rows = db.session.execute(query.where(Series.metric_id == metric.id))
    return [_PointKey(*row) for row in rows]


def _is_empty(metric: Metric) -> bool:
    """Return whether the metric has neither points nor changes."""
    series = sa.select(Series.id).filter_by(metric_id=metric.id)
    uses = (sa.exists().where(c.in_(series)) for c in (Point.series_id, SeriesChange.series_id))
    return not db.session.scalar(sa.select(sa.or_(*uses)))


def _move(source: Metric, target: Metric, places: list[_PointKey]) -> None:
    """Move these points, and the changes at the commits where the source then has none."""
    for system_id in {place.system_id for place in places}:
        both = sa.select(Series).where(Series.metric_id.in_([source.id, target.id]))
        series = {s.metric_id: s for s in db.session.scalars(both.filter_by(system_id=system_id))}
        old, new = series[source.id], series.get(target.id)
        db.session.add(new := new or Series(metric_id=target.id, system_id=system_id))
        db.session.flush()
        own = [place for place in places if place.system_id == system_id]
        point = point_table.c
        is_free = ~sa.exists().where(
            Point.series_id == new.id,
            Point.position == point.position,
            Point.report_id == point.report_id,
        )
        for some in batched([place.report_id for place in own], _BATCH_SIZE):
            moving = point_table.update().where(
                point.series_id == old.id, point.report_id.in_(some)
            )
            execute_bulk(moving.where(is_free).values(series_id=new.id))
        _move_changes(old, new)
        points.mark_unexamined(Series.id.in_([old.id, new.id]), 0)


def _move_changes(old: Series, new: Series) -> None:
    def has_point(series: Series) -> sa.Exists:
        return sa.exists().where(Point.series_id == series.id, Point.position == Commit.position)

    query = sa.select(SeriesChange).filter_by(series_id=old.id).join(SeriesChange.commit)
    if db.session.scalar(sa.select(sa.exists().where(Point.series_id == old.id))):
        query = query.where(has_point(new), ~has_point(old))
    alerts: set[Alert] = set()
    for change in db.session.scalars(query).all():
        change.series = new
        alerts.add(change.alert)
    for alert in alerts:
        refresh_alert(alert)
