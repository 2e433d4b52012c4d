"""Inserts, moves and deletes the points of series. Call those that write in a transaction."""

from collections.abc import Collection, Mapping, Sequence
from statistics import quantiles
from typing import NamedTuple

import sqlalchemy as sa

from triage.benchmarks.models import (
    Commit,
    PendingReport,
    Point,
    Series,
    StoredReport,
    point_table,
)
from triage.core.db import db
from triage.core.db.queries import execute_bulk, fetch, insert_for_ids
from triage.lib.sequences import batched
from triage.toolkit.reports.model import Result

_BATCH_SIZE = 500

_IDS: sa.BindParameter[list[int]] = sa.bindparam("ids", expanding=True)
_POSITION = sa.bindparam("position", type_=sa.BigInteger)
_MARK = sa.update(Series).values(
    unexamined_from=sa.case(
        (Series.unexamined_from < _POSITION, Series.unexamined_from), else_=_POSITION
    ),
    revision=Series.revision + 1,
)
_MARK_BY_ID = _MARK.where(Series.id.in_(_IDS))
_BY_METRIC = sa.select(Series.metric_id, Series.id, Series.failure).where(
    Series.system_id == sa.bindparam("system"), Series.metric_id.in_(_IDS), Series.is_published()
)
_POSITION_OF_COMMIT = sa.select(Commit.position).where(Commit.id == sa.bindparam("commit"))


class SeriesRow(NamedTuple):
    id: int
    failure: str | None


class PointValues(NamedTuple):
    value: float
    low: float | None
    high: float | None


def values_of(result: Result) -> PointValues:
    return PointValues(result.value, *(quartiles_of(result) or (None, None)))


def insert_series(pending: PendingReport, failures: Mapping[int, str | None]) -> dict[int, int]:
    """Add a hidden series, with its failure, to each of these metrics. Return IDs by metric ID."""
    if not failures:
        return {}
    shared = {"system_id": pending.system_id, "pending_id": pending.id, "revision": 1}
    shared["unexamined_from"] = _position_of(pending)
    rows = [shared | {"metric_id": key, "failure": failure} for key, failure in failures.items()]
    return insert_for_ids(Series, rows, by="metric_id")


def insert(pending: PendingReport, values: Mapping[int, PointValues], old: Collection[int]) -> None:
    """Insert hidden points, given by series ID, and mark those series that are not new."""
    position, report_id = _position_of(pending), pending.report_id
    rows = [
        {"series_id": series_id, "position": position, "report_id": report_id, **each._asdict()}
        for series_id, each in values.items()
    ]
    db.session.execute(point_table.insert(), rows)
    if old:
        fetch(_MARK_BY_ID, ids=list(old), position=position)


def metric_ids_of(stored: StoredReport) -> set[int]:
    """Return the IDs of the metrics in which the report has a point."""
    query = sa.select(Series.metric_id).join(Point).where(Series.system_id == stored.system_id)
    is_own = Point.position == stored.commit.position, Point.report_id == stored.id
    return set(db.session.scalars(query.where(*is_own)))


def hidden_series_ids(pending: PendingReport) -> Sequence[int]:
    """Return the series in which the pending report has a point."""
    if pending.commit_id is None:
        return []
    own = _belongs_to(pending.report_id, _series_of(pending.system_id), _position_of(pending))
    return db.session.scalars(sa.select(point_table.c.series_id).where(own)).all()


def erase_hidden(pending: PendingReport, series_ids: Sequence[int]) -> None:
    position = _position_of(pending)
    execute_bulk(point_table.delete().where(_belongs_to(pending.report_id, series_ids, position)))
    if pending.marks_series:
        fetch(_MARK_BY_ID, ids=series_ids, position=position)


def move(commit: Commit, position: int) -> None:
    """Move a commit and its points, hidden ones too, to another position."""
    stored = sa.select(StoredReport.id, StoredReport.system_id).where(StoredReport.is_in_history)
    pending = sa.select(PendingReport.report_id, PendingReport.system_id)
    reports = sa.union(*(each.filter_by(commit_id=commit.id) for each in (stored, pending)))
    for report_id, system_id in db.session.execute(reports).all():
        own = _belongs_to(report_id, _series_of(system_id), commit.position)
        execute_bulk(point_table.update().where(own).values(position=position))
        mark_unexamined(Series.system_id == system_id, min(position, commit.position))
    commit.position = position


def mark_unexamined(which: sa.ColumnElement[bool], position: int) -> None:
    """Mark these series to be examined again, from that position on."""
    fetch(_MARK.where(which), position=position)


def _position_of(pending: PendingReport) -> int:
    """Read it in each transaction, since another upload may move the commit."""
    position: int = fetch(_POSITION_OF_COMMIT, commit=pending.commit_id).scalar_one()
    return position


def _series_of(system_id: int) -> sa.Select[int]:
    return sa.select(Series.id).where(Series.system_id == system_id)


def _belongs_to(
    report_id: int, series_ids: Sequence[int] | sa.Select[int], position: int
) -> sa.ColumnElement[bool]:
    # Filter by series and position too, so that the primary key is used.
    point = point_table.c
    return sa.and_(
        point.series_id.in_(series_ids), point.position == position, point.report_id == report_id
    )


def series_by_metric(system_id: int, metric_ids: Sequence[int]) -> dict[int, SeriesRow]:
    return {
        metric_id: SeriesRow(series_id, failure)
        for some in batched(metric_ids, _BATCH_SIZE)
        for metric_id, series_id, failure in fetch(_BY_METRIC, system=system_id, ids=some).all()
    }


def quartiles_of(result: Result) -> tuple[float, float] | None:
    """Return the quartiles of the samples, or else the value plus and minus its spread."""
    if len(result.samples) > 1:
        low, _, high = quantiles(result.samples, n=4, method="inclusive")
        return low, high
    return (result.value - result.spread, result.value + result.spread) if result.spread else None
