"""Adds a report's results to the history as points of series."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from msgspec.structs import replace

from triage.benchmarks.history import metrics, points
from triage.benchmarks.history.metrics import MetricMatch, MetricRow, new_metric
from triage.benchmarks.history.pending import (
    SLICE_SIZE,
    CollisionError,
    note_history_change,
    slice_transaction,
)
from triage.benchmarks.history.points import PointValues, SeriesRow
from triage.benchmarks.models import PendingReport, Point, Series
from triage.benchmarks.uploads import contents
from triage.core.db import db
from triage.core.db.queries import execute_bulk
from triage.lib.errors import InputError
from triage.lib.sequences import batched
from triage.lib.text import shorten
from triage.toolkit.reports.identity import FailureIndex
from triage.toolkit.reports.model import Report, Result
from triage.toolkit.reports.units import in_unit
from triage.toolkit.reports.validation import describe_metric

# Fewer points of a benchmark that always failed are not worth keeping once it succeeds.
_MIN_POINTS_TO_KEEP = 12


@dataclass(slots=True)
class _Entering:
    # In its metric's unit.
    result: Result
    failure: str | None
    metric: MetricRow
    series: SeriesRow | None
    values: PointValues

    @property
    def starts_over(self) -> bool:
        return bool(self.series and self.series.failure and not self.failure)


class HistoryEntry:
    """The points that one report would add to the history. Creating it writes nothing.

    To add them, call `write_hidden`, then `publish` in a transaction, and then `update_labels`.

    The results of a failed benchmark are left out. But a command may exit non-zero on purpose, so a
    series in which every point failed the same way keeps accepting that failure.
    """

    def __init__(
        self, pending: PendingReport, report: Report, left_out: Collection[int] = ()
    ) -> None:
        self._pending, self._project_id = pending, pending.project_id
        self._match = MetricMatch(pending.project_id, report.results)
        known = [metric.id for metric in self._match.matches if metric]
        self._series = points.series_by_metric(pending.system_id, known)
        self._notes, self._notes_of = report.notes, cache(_notes_of)
        self._entering: list[_Entering] = []
        # A message for each result that is left out because its unit does not convert.
        self.unit_problems: list[str] = []
        failures = FailureIndex(report.failures)
        for index, result in enumerate(report.results):
            failure = failures.for_benchmark(result.benchmark, result.labels)
            if index not in left_out:
                self._consider(index, result, failure.reason if failure else None)
        self._changes = self._match.changes()

    def refuse_misfits(self) -> None:
        """Raise if an upload cannot enter the history whole, before anything is written."""
        if self.unit_problems:
            raise InputError(
                f"{self.unit_problems[0]} Go back to the old one, rename the metric, or have an "
                "admin remove its history."
            )
        self._refuse_collision()
        metrics.check_metric_limit(self._project_id, len(self._changes.added))

    def write_hidden(self, key: str) -> None:
        """Write the new metrics, the new series and the points, a slice at a time."""
        for some in batched([each for each in self._entering if not each.starts_over], SLICE_SIZE):
            with slice_transaction(key):
                self._write(some)

    def publish(self) -> None:
        """Make the changes that cannot be hidden. Delete the pending row along with them."""
        changes = self._changes
        # Small uploads may have added others meanwhile.
        metrics.check_metric_limit(self._project_id, len(changes.added))
        metrics.update_metrics(changes.renamed, "benchmark", "better", "labels")
        restarting = [each for each in self._entering if each.starts_over]
        for each in self._entering:
            if each.series and each.failure and each.failure != each.series.failure:
                series = sa.update(Series).filter_by(id=each.series.id)
                execute_bulk(series.values(failure=each.failure))
            elif each.series and each.starts_over:
                _archive_failed_series(db.session.get_one(Series, each.series.id), each.result)
                each.series = None
        for some in batched(restarting, SLICE_SIZE):
            self._write(some)
        if changes.added or changes.renamed or restarting:
            note_history_change(self._project_id)

    def update_labels(self, key: str) -> None:
        """Store the labels that only describe, such as a compiler's version. All may be new."""
        for some in batched(self._changes.relabelled, SLICE_SIZE):
            with slice_transaction(key):
                metrics.update_metrics(some, "labels")
                note_history_change(self._project_id)

    def _write(self, some: Sequence[_Entering]) -> None:
        pending = self._pending
        metrics.insert_metrics(pending, [each.metric for each in some if not each.metric.id])
        old = {each.series.id: each.values for each in some if each.series}
        missing = [each for each in some if not each.series]
        ids = points.insert_series(pending, {each.metric.id: each.failure for each in missing})
        points.insert(pending, old | {ids[each.metric.id]: each.values for each in missing}, old)

    def _refuse_collision(self) -> None:
        """Only a small upload finds another pending report: a large one holds the history lock."""
        if not (self._changes.added or self._changes.renamed or self._new_series()):
            return
        others = sa.select(PendingReport.system_id, PendingReport.name_keys).where(
            PendingReport.project_id == self._project_id, PendingReport.id != self._pending.id
        )
        for system_id, name_keys in db.session.execute(others).all():
            ours = [*self._changes.added, *self._changes.renamed]
            if system_id == self._pending.system_id:
                ours += self._new_series()
            if ours and not {each.name_key for each in ours}.isdisjoint(name_keys.split()):
                raise CollisionError

    def _new_series(self) -> list[MetricRow]:
        return [each.metric for each in self._entering if each.starts_over or not each.series]

    def _consider(self, index: int, result: Result, failure: str | None) -> None:
        metric = self._match.matches[index]
        series = self._series.get(metric.id) if metric else None
        if series and series.failure and not failure and _is_noted_as_failed(result, self._notes):
            failure = series.failure
        if failure and series and not self._has_always_failed(series, result, failure):
            return
        if converted := in_unit(result, metric.unit if metric else result.unit):
            values = points.values_of(converted)
            entering = _Entering(converted, failure, self._match.adopt(index), series, values)
            self._entering.append(entering)
        elif metric:
            self.unit_problems.append(
                f"The unit of {describe_metric(result.benchmark, result.metric)} changed from "
                f"{metric.unit or 'none'} to {result.unit or 'none'}, which does not convert."
            )

    def _has_always_failed(self, series: SeriesRow, result: Result, failure: str) -> bool:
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
    return contents.outline_of(contents.require_stored(report_id)).notes
