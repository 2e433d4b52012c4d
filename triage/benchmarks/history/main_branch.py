"""Changes a project's main branch, and rebuilds its history and alerts to match.

A new main branch keeps the history before its own first report, as after a renaming. A branch
that was the main one before gets back the history that it had.
"""

import sqlalchemy as sa

from triage.benchmarks.alerts.models import SeriesChange
from triage.benchmarks.alerts.summary import erase_empty_series, refresh_alert
from triage.benchmarks.history.ingest import HistoryEntry, remove_from_history
from triage.benchmarks.models import Commit, Project, Series, StoredReport
from triage.benchmarks.uploads import contents
from triage.core.db import db, process_lock, transaction


def set_main_branch(project: Project, branch: str) -> bool:
    """Return whether it is a former main branch. Call in a transaction, then `update_history`."""
    old, histories = project.main_branch, dict(project.branch_histories or {})
    if branch == old:
        return False
    ends, start = _ends_of_history(project), _first_position(project, branch)
    histories.setdefault(old, {name: end for name, end in ends.items() if name != old})
    # One that had no history at all has none to get back.
    is_return = branch in histories and bool(histories[branch] or start is not None)
    if not is_return:
        histories[branch] = {
            name: end if start is None else min(end, start - 1)
            for name, end in ends.items()
            if name != branch
        }
    elif _first_position(project, old) is None:
        del histories[old]  # It was set too early or by mistake, and may be set in earnest later.
    project.main_branch, project.branch_histories = branch, histories
    return is_return


def update_history(project: Project, *, is_return: bool) -> None:
    """Add and remove reports to match the main branch, one per transaction. Safe to resume."""
    reports = sa.select(StoredReport).join(Commit).where(StoredReport.project_id == project.id)
    # Half of one history and half of another would raise false alerts.
    with process_lock("alerts", wait=True):
        misplaced = reports.where(StoredReport.is_in_history != _belongs_to_history(project))
        ids = misplaced.with_only_columns(StoredReport.id)
        leaving_first = ids.order_by(StoredReport.is_in_history.desc(), Commit.position)
        for report_id in db.session.scalars(leaving_first).all():
            with transaction():
                stored = db.session.scalar(misplaced.where(StoredReport.id == report_id))
                if stored and stored.is_in_history:
                    remove_from_history(stored)
                    _withdraw_changes_at(stored, forget=is_return)
                elif stored:
                    HistoryEntry(stored, contents.outline_of(stored)).write()
        if is_return:
            with transaction():
                erase_empty_series()


def _belongs_to_history(project: Project) -> sa.ColumnElement[bool]:
    is_main = StoredReport.branch == project.main_branch
    if project.branch_histories is None:
        return is_main | StoredReport.is_in_history
    ends = project.branch_histories[project.main_branch].items()
    return sa.or_(is_main, *((StoredReport.branch == b) & (Commit.position <= e) for b, e in ends))


def _ends_of_history(project: Project) -> dict[str, int]:
    """Return the last position of each branch that has reports in the history."""
    query = (
        sa.select(StoredReport.branch, sa.func.max(Commit.position))
        .join(Commit)
        .where(StoredReport.project_id == project.id, StoredReport.is_in_history)
    )
    return dict(db.session.execute(query.group_by(StoredReport.branch)).all())


def _first_position(project: Project, branch: str) -> int | None:
    query = sa.select(sa.func.min(Commit.position)).join(StoredReport)
    query = query.where(Commit.project_id == project.id, StoredReport.branch == branch)
    return db.session.scalar(query)


def _withdraw_changes_at(stored: StoredReport, *, forget: bool) -> None:
    """Withdraw the changes at the report's commit. The next scan restores those still valid.

    With `forget`, those on which nobody has decided are erased.
    """
    commits = (SeriesChange.base_id, SeriesChange.commit_id, SeriesChange.head_id)
    query = sa.select(SeriesChange).join(Series).where(Series.system_id == stored.system_id)
    changes = db.session.scalars(query.where(sa.or_(*(c == stored.commit_id for c in commits))))
    alerts = set()
    for change in changes.all():
        alerts.add(change.alert)
        change.is_withdrawn = True
        if forget and not (change.alert.decisions or change.outgrown_id):
            db.session.delete(change)
    for alert in alerts:
        refresh_alert(alert)
