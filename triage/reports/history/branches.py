"""Notices uploads that form no history because of their branch, as `master` against `main`."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from triage.db import db
from triage.reports.history.models import Project, StoredReport, System
from triage.text import shortened

# A new project takes its main branch from its first report, if that is of one of these.
MAIN_BRANCHES = ("main", "master", "trunk", "default")

# A system without any history is named with the commonest branch of so many reports.
_LOOK_BACK = 200


class WrongBranch(NamedTuple):
    system: System
    branch: str

    @property
    def text(self) -> str:
        project = self.system.project
        return (
            f"The reports that {self.system.name} uploads for {shortened(self.branch)} form no "
            f"history and raise no alerts, as the main branch of {project.name} is "
            f"{shortened(project.main_branch)}."
        )

    @property
    def advice(self) -> str:
        return "If that is wrong, an admin can change the main branch in the project's settings."


def wrong_branches(projects: Iterable[Project]) -> list[WrongBranch]:
    systems = (each for project in projects for each in project.systems if not each.is_retired)
    return [found for system in systems if (found := _wrong_branch(system))]


def branch_warning(stored: StoredReport) -> list[str]:
    """For the sender of a report, if its branch may have been meant for the history."""
    if stored.is_in_history:
        return []
    if stored.branch in _likely_main_branches(stored.project) or not _has_history(stored.system):
        wrong = WrongBranch(stored.system, stored.branch)
        return [f"{wrong.text} {wrong.advice}"]
    return []


def _wrong_branch(system: System) -> WrongBranch | None:
    """What it has uploaded in place of the main branch, since its last report of that."""
    latest = (
        sa.select(StoredReport.branch)
        .filter_by(system_id=system.id)
        .order_by(StoredReport.uploaded_at.desc(), StoredReport.id.desc())
    )
    main, likely = system.project.main_branch, _likely_main_branches(system.project)
    if last := db.session.scalar(latest.where(StoredReport.branch.in_({main, *likely})).limit(1)):
        return None if last == main else WrongBranch(system, last)
    branches = db.session.scalars(latest.limit(_LOOK_BACK)).all()
    if branches and not _has_history(system):
        return WrongBranch(system, max(branches, key=branches.count))
    return None


def _likely_main_branches(project: Project) -> set[str]:
    return {*MAIN_BRANCHES, *(project.branch_histories or {}).get(project.main_branch, ())}


def _has_history(system: System) -> bool:
    query = sa.select(StoredReport.id).filter_by(system_id=system.id, is_in_history=True)
    return db.session.scalar(query.limit(1)) is not None
