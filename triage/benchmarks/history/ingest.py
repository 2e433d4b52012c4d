"""Adds a report's results to the history as points of series, or takes them out again."""

from functools import cache

import sqlalchemy as sa
from msgspec.structs import replace

from triage.benchmarks.history import points
from triage.benchmarks.history.metrics import MetricMatch, new_metric
from triage.benchmarks.models import Point, Series, StoredReport
from triage.benchmarks.uploads import contents
from triage.core.db import db
from triage.lib.text import shorten
from triage.toolkit.reports.identity import FailureIndex
from triage.toolkit.reports.model import Report, Result
from triage.toolkit.reports.units import in_unit
from triage.toolkit.reports.validation import describe_metric

# Fewer points of a benchmark that always failed are not worth keeping once it succeeds.
_MIN_POINTS_TO_KEEP = 12


class HistoryEntry:
    """The points that one report would add to the history. Use it within one transaction.

    The results of a failed benchmark are left out. But a command may exit non-zero on purpose, so a
    series in which every point failed the same way keeps accepting that failure.
    """

    def __init__(self, stored: StoredReport, report: Report) -> None:
        self._stored, self._match = stored, MetricMatch(stored.project_id, report.results)
        known = [metric.id for metric in self._match.matches if metric]
        self._series = points.series_by_metric(stored.system_id, known)
        self._notes, self._notes_of = report.notes, cache(_notes_of)
        # By result index: the result in its metric's unit, and its failure reason.
        self._entering: dict[int, tuple[Result, str | None]] = {}
        # A message for each result that is left out because its unit does not convert.
        self.unit_problems: list[str] = []
        failures, left_out = FailureIndex(report.failures), set(stored.left_out or ())
        for index, result in enumerate(report.results):
            failure = failures.for_benchmark(result.benchmark, result.labels)
            if index not in left_out:
                self._consider(index, result, failure.reason if failure else None)

    def write(self) -> None:
        metrics = self._match.updated(list(self._entering))
        entering = []
        for metric, (result, failure) in zip(metrics, self._entering.values(), strict=True):
            series = self._series.get(metric.id)
            if series and series.failure and not failure:
                _archive_failed_series(series, result)
                series = None
            if series is None:
                series = Series(metric_id=metric.id, system_id=self._stored.system_id)
                db.session.add(series)
            if failure:
                series.failure = failure
            entering.append((series, result))
        db.session.flush()
        points.insert(self._stored, {series.id: result for series, result in entering})
        self._stored.is_in_history, self._stored.left_out = True, None

    def _consider(self, index: int, result: Result, failure: str | None) -> None:
        metric = self._match.matches[index]
        series = self._series.get(metric.id) if metric else None
        if series and not failure and _is_noted_as_failed(result, self._notes):
            failure = series.failure
        if failure and series and not self._has_always_failed(series, result, failure):
            return
        if converted := in_unit(result, metric.unit if metric else result.unit):
            self._entering[index] = converted, failure
        elif metric:
            self.unit_problems.append(
                f"The unit of {describe_metric(result.benchmark, result.metric)} changed from "
                f"{metric.unit or 'none'} to {result.unit or 'none'}, which does not convert."
            )

    def _has_always_failed(self, series: Series, result: Result, failure: str) -> bool:
        if series.failure:
            return series.failure == failure
        reports = sa.select(Point.report_id).filter_by(series_id=series.id).limit(1)
        ends = (
            db.session.scalar(reports.order_by(way(Point.position))) for way in (sa.asc, sa.desc)
        )
        return all(
            report_id and _is_noted_as_failed(result, self._notes_of(report_id))
            for report_id in ends
        )


def remove_from_history(stored: StoredReport) -> None:
    """Delete the report's points, and record which results had none. Call it in a transaction."""
    matches = MetricMatch(stored.project_id, contents.outline_of(stored).results).matches
    entered = points.metric_ids_of(stored)
    stored.left_out = [n for n, each in enumerate(matches) if not (each and each.id in entered)]
    points.mark_unexamined(Series.system_id == stored.system_id, stored.commit.position)
    points.erase(stored)
    stored.is_in_history = False


def _archive_failed_series(series: Series, success: Result) -> None:
    """Move or delete a series of failed runs, which does not compare with a successful one."""
    positions = sa.select(Point.position).filter_by(series_id=series.id).distinct()
    if len(db.session.scalars(positions.limit(_MIN_POINTS_TO_KEEP)).all()) < _MIN_POINTS_TO_KEEP:
        db.session.delete(series)
    else:
        failing = replace(success, metric=f"{success.metric} while failing")
        series.metric = new_metric(series.metric.project_id, failing)
    db.session.flush()


def _is_noted_as_failed(result: Result, notes: list[str]) -> bool:
    """Check the notes, where older reports recorded hyperfine's failures."""
    return f"{shorten(result.benchmark)} failed in some runs, whose times are counted." in notes


def _notes_of(report_id: int) -> list[str]:
    return contents.outline_of(db.session.get_one(StoredReport, report_id)).notes
