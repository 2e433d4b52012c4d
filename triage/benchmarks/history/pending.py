"""Changes a project's history in short transactions, while readers see all of a change or none.

A `PendingReport` hides what is being written or erased. To add a report, its writer creates that
row, writes in slices, and deletes the row. To take one out, it creates the row and leaves the rest
to `erase_pending`, which also clears up after a writer that was refused or has died.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

import sqlalchemy as sa

from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.history import points
from triage.benchmarks.history.commits import erase_unused_commits
from triage.benchmarks.locks import history_lock, project_lock
from triage.benchmarks.models import (
    REPORT_FILES,
    Commit,
    Metric,
    PendingReport,
    Project,
    Series,
    StoredReport,
    System,
)
from triage.core.db import db, transaction
from triage.core.db.queries import execute_bulk
from triage.core.heavy_work import forget_results
from triage.lib.sequences import batched

T = TypeVar("T")

# How many results, points or series one transaction writes.
SLICE_SIZE = 500
# A report with more results is left to a child process, and written in slices.
MAX_SMALL_RESULTS = 1000


class CollisionError(Exception):
    """A pending report may be adding the same metrics or series."""


def slice_transaction(key: str) -> AbstractContextManager[None]:
    return transaction(project_lock(key), bulk=True)


@contextmanager
def changing_history(key: str) -> Iterator[None]:
    """Hold the project's history lock. What the block leaves pending is erased."""
    with history_lock(key, wait=True):
        erase_pending(key)
        try:
            yield
        finally:
            erase_pending(key)


def at_once_or_in_slices(key: str, work: Callable[[], T], *locks: str, is_small: bool) -> T:
    """Run work that writes in slices. A small one takes one transaction, and no history lock."""
    if is_small:
        with suppress(CollisionError), transaction(project_lock(key), *locks):
            return work()
    with changing_history(key):
        return work()


def hide(stored: StoredReport, *, marks_series: bool) -> PendingReport:
    """Take the report out of the history, in a transaction inside `changing_history`."""
    owners = {name: getattr(stored, name) for name in ("project_id", "system_id", "commit_id")}
    pending = PendingReport(report_id=stored.id, marks_series=marks_series, **owners)
    db.session.add(pending)
    stored.is_in_history = False
    db.session.flush()
    return pending


def note_history_change(project_id: int) -> None:
    """Outdate the project's kept results. Call it in the transaction that changes the history."""
    project = sa.update(Project).filter_by(id=project_id)
    execute_bulk(project.values(history_version=secrets.token_hex(8)))


def forget_results_of(project_id: int) -> None:
    forget_results(results_owner(project_id))


def results_owner(project_id: int) -> str:
    return f"project{project_id}"


def erase_abandoned() -> None:
    """Erase what is pending in the projects whose history nobody is changing."""
    keys = sa.select(Project.key).join(PendingReport).distinct()
    for key in db.session.scalars(keys).all():
        with history_lock(key, wait=False) as has_lock:
            if has_lock:
                erase_pending(key)


def erase_pending(key: str) -> None:
    """Erase all that the project's pending reports hide. Hold its history lock."""
    db.session.rollback()
    ids = sa.select(PendingReport.id).join(Project).where(Project.key == key)
    for pending_id in db.session.scalars(ids).all():
        _erase(key, db.session.get_one(PendingReport, pending_id))


def delete_in_slices(key: str, model: type[Metric | Series], *which: sa.ColumnElement[bool]) -> int:
    """Delete the rows that meet the conditions, and return how many did so at the start."""
    ids = db.session.scalars(sa.select(model.id).where(*which)).all()
    for some in batched(ids, SLICE_SIZE):
        with slice_transaction(key):
            # As a column, since SQLite would rather search by these conditions than by the IDs.
            still = sa.select(model.id, sa.and_(*which)).where(model.id.in_(some))
            due = [row_id for row_id, is_due in db.session.execute(still) if is_due]
            execute_bulk(sa.delete(model).where(model.id.in_(due)))
    return len(ids)


def _erase(key: str, pending: PendingReport) -> None:
    for ids in batched(points.hidden_series_ids(pending), SLICE_SIZE):
        with slice_transaction(key):
            points.erase_hidden(pending, ids)
    own_series = Series.system_id == pending.system_id, Series.pending_id == pending.id
    own_metrics = Metric.project_id == pending.project_id, Metric.pending_id == pending.id
    delete_in_slices(key, Series, *own_series)
    delete_in_slices(key, Metric, *own_metrics)
    # One that has only left the history still has its project.
    report = sa.select(StoredReport.id).filter_by(id=pending.report_id, project_id=None)
    if report_id := db.session.scalar(report):
        REPORT_FILES.delete_in_slices(report_id, project_lock(key))
    with slice_transaction(key):
        db.session.refresh(pending)
        db.session.delete(pending)
        db.session.flush()
        execute_bulk(sa.delete(StoredReport).filter_by(id=report_id))
        erase_unused_commits(Commit.id == pending.commit_id)
        _erase_new_owners(pending)


def _erase_new_owners(pending: PendingReport) -> None:
    """Erase the system and project that a failed upload created, unless others use them by now."""
    if pending.has_new_system:
        uses = (StoredReport.system_id, StoredCodeDiff.system_id)
        is_unused = (~sa.exists().where(column == System.id) for column in uses)
        system = sa.delete(System).filter_by(id=pending.system_id, token_hash=None)
        execute_bulk(system.where(*is_unused))
    if pending.has_new_project:
        project = sa.delete(Project).filter_by(id=pending.project_id)
        execute_bulk(project.where(~Project.systems.any()))
