"""Inserts, moves and deletes the points of series. Call each function in a transaction."""

from collections.abc import Mapping, Sequence
from statistics import quantiles

import sqlalchemy as sa
from sqlalchemy.orm import lazyload

from triage.benchmarks.models import Commit, Point, Series, StoredReport
from triage.core.db import db
from triage.core.db.queries import execute_bulk
from triage.lib.sequences import batched
from triage.toolkit.reports.model import Result

_BATCH_SIZE = 500


def insert(stored: StoredReport, results: Mapping[int, Result]) -> None:
    """Insert a point for each result. They are keyed by series ID, and in the series' unit."""
    position = stored.commit.position
    rows = []
    for series_id, result in results.items():
        low, high = quartiles_of(result) or (None, None)
        rows.append({"series_id": series_id, "value": result.value, "low": low, "high": high})
    if rows:
        points = Point.metadata.tables[Point.__tablename__]
        db.session.execute(points.insert().values(position=position, report_id=stored.id), rows)
    for ids in batched(list(results), _BATCH_SIZE):
        mark_unexamined(Series.id.in_(ids), position)


def metric_ids_of(stored: StoredReport) -> set[int]:
    """Return the IDs of the metrics in which the report has a point."""
    query = sa.select(Series.metric_id).join(Point).where(_belongs_to(stored))
    return set(db.session.scalars(query))


def erase(stored: StoredReport) -> None:
    execute_bulk(sa.delete(Point).where(_belongs_to(stored)))


def move(commit: Commit, position: int) -> None:
    """Move a commit and its points to another position."""
    reports = sa.select(StoredReport).filter_by(commit_id=commit.id, is_in_history=True)
    for stored in db.session.scalars(reports).all():
        execute_bulk(sa.update(Point).where(_belongs_to(stored)).values(position=position))
        mark_unexamined(Series.system_id == stored.system_id, min(position, commit.position))
    commit.position = position


def mark_unexamined(which: sa.ColumnElement[bool], position: int) -> None:
    """Mark these series to be examined again, from that position on."""
    earliest = sa.case(
        (Series.unexamined_from < position, Series.unexamined_from),
        else_=sa.literal(position, sa.BigInteger),
    )
    update = sa.update(Series).where(which)
    execute_bulk(update.values(unexamined_from=earliest, revision=Series.revision + 1))


def _belongs_to(stored: StoredReport) -> sa.ColumnElement[bool]:
    # Filter by series and position too, so that the primary key is used.
    return sa.and_(
        Point.series_id.in_(sa.select(Series.id).where(Series.system_id == stored.system_id)),
        Point.position == stored.commit.position,
        Point.report_id == stored.id,
    )


def series_by_metric(system_id: int, metric_ids: Sequence[int]) -> dict[int, Series]:
    query = sa.select(Series).filter_by(system_id=system_id).options(lazyload("*"))
    return {
        series.metric_id: series
        for some in batched(metric_ids, _BATCH_SIZE)
        for series in db.session.scalars(query.where(Series.metric_id.in_(some)))
    }


def quartiles_of(result: Result) -> tuple[float, float] | None:
    """Return the quartiles of the samples, or else the value plus and minus its spread."""
    if len(result.samples) > 1:
        low, _, high = quantiles(result.samples, n=4, method="inclusive")
        return low, high
    return (result.value - result.spread, result.value + result.spread) if result.spread else None
