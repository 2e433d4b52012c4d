"""Deletes expired reports and code diffs, and what an admin removes from a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.benchmarks.alerts.models import Alert, SeriesChange
from triage.benchmarks.alerts.summary import erase_empty_series, refresh_alert
from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.history import points
from triage.benchmarks.history.series import find_metric
from triage.benchmarks.models import Commit, Series, StoredReport
from triage.benchmarks.projects.actions import require_project
from triage.benchmarks.projects.systems import require_system
from triage.benchmarks.settings import ReportsSettings
from triage.benchmarks.uploads.queries import require_report
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.queries import execute_bulk
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.stopping import is_stopping

_REPORTS_PER_TRANSACTION = 20


def retention_cutoff() -> datetime:
    return clock.now() - timedelta(days=current_settings(ReportsSettings).keep_days)


def erase_old_code_diffs() -> None:
    old = sa.select(StoredCodeDiff).where(StoredCodeDiff.uploaded_at < retention_cutoff()).limit(1)
    while db.session.scalar(old):
        with transaction():
            if stored := db.session.scalar(old):
                db.session.delete(stored)


def erase_old_reports() -> int:
    """Delete reports uploaded more than `reports.keep_days` ago, and return their number."""
    old = sa.select(StoredReport).where(StoredReport.uploaded_at < retention_cutoff())
    count = 0
    while db.session.scalar(old.limit(1)) and not is_stopping():
        with transaction():
            for stored in db.session.scalars(old.limit(_REPORTS_PER_TRANSACTION)).all():
                _erase(stored)
                count += 1
    if count:
        with transaction():
            erase_empty_series()
    return count


def remove_report(project_name: str, report_id: int) -> None:
    """Delete a report, such as a run on a broken machine. Its series are examined again."""
    with transaction():
        stored = require_report(require_project(project_name), report_id)
        if stored.is_in_history:
            points.mark_unexamined(Series.system_id == stored.system_id, stored.commit.position)
        _erase(stored)
        erase_empty_series()


def remove_metric(project_name: str, metric_id: int) -> None:
    """Delete a metric's history on every system. The next report restarts it, in any unit."""
    with transaction():
        project = require_project(project_name)
        if (metric := find_metric(project, metric_id)) is None:
            raise InputError(f"{project.name} has no metric {metric_id}.")
        with _updating_alerts(Series.metric_id == metric.id):
            db.session.delete(metric)


def remove_system(project_name: str, name: str) -> None:
    """Delete a system with all its reports."""
    with transaction():
        project = require_project(project_name)
        system = require_system(project, name)
        with _updating_alerts(Series.system_id == system.id):
            db.session.delete(system)
        _erase_unused_commits(Commit.project_id == project.id)
        erase_empty_series()


def _erase(stored: StoredReport) -> None:
    commit_id = stored.commit_id
    points.erase(stored)
    db.session.delete(stored)
    db.session.flush()
    _erase_unused_commits(Commit.id == commit_id)


def _erase_unused_commits(among: sa.ColumnElement[bool]) -> None:
    uses = (
        *(StoredReport.commit_id, Alert.base_id, Alert.head_id),
        *(SeriesChange.base_id, SeriesChange.commit_id, SeriesChange.head_id),
        SeriesChange.recovery_id,
    )
    is_unused = sa.and_(*(~sa.exists().where(column == Commit.id) for column in uses))
    execute_bulk(sa.delete(Commit).where(among, is_unused))


@contextmanager
def _updating_alerts(series: sa.ColumnElement[bool]) -> Iterator[None]:
    """Update the alerts of these series after the block has deleted the series."""
    ids = sa.select(SeriesChange.alert_id).join(Series).where(series)
    alerts = db.session.scalars(sa.select(Alert).where(Alert.id.in_(ids))).all()
    losing = set(db.session.scalars(ids.where(~SeriesChange.is_withdrawn)))
    yield
    db.session.flush()
    for alert in alerts:
        alert.has_erased_changes |= alert.id in losing
        refresh_alert(alert)
