"""Access rules for projects. Members may read every project, and anyone may read a public one.

Anonymous users see code diffs and other branches' reports only if its repositories are public.
"""

from collections.abc import Callable

import sqlalchemy as sa
from flask import abort
from flask_login import current_user

from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.codediffs.store import select_code_diffs
from triage.benchmarks.history.series import find_metric
from triage.benchmarks.models import Commit, Metric, Project, StoredReport, System
from triage.benchmarks.projects.actions import find_project
from triage.benchmarks.projects.systems import system_for_token
from triage.benchmarks.uploads.queries import find_report
from triage.core.slots import Slot
from triage.core.web.access import View, accepts_token, ask_to_sign_in, token_owner

# Builds the condition that a commit outside the main branch is in a public repository.
IS_PUBLIC_COMMIT = Slot[Callable[[Project, sa.SQLColumnExpression[str]], sa.ColumnElement[bool]]]()


def readable_project(name: str) -> Project:
    """Return the project. To anonymous users, a private one looks the same as a missing one."""
    project = find_project(name)
    if not (current_user.is_authenticated or (project and project.is_public)):
        ask_to_sign_in()
    return project or abort(404, "There is no project of that name.")


def readable_reports(project: Project) -> sa.ColumnElement[bool]:
    """Return the SQL condition for the reports that the user may read."""
    if current_user.is_authenticated:
        return sa.true()
    is_public = StoredReport.commit.has(IS_PUBLIC_COMMIT.get()(project, Commit.name))
    return StoredReport.is_in_history | (StoredReport.branch == project.main_branch) | is_public


def readable_code_diffs(project: Project) -> sa.Select[StoredCodeDiff]:
    query = select_code_diffs(project)
    if current_user.is_authenticated:
        return query
    return query.where(IS_PUBLIC_COMMIT.get()(project, StoredCodeDiff.commit))


def readable_report(name: str, report_id: int) -> StoredReport:
    project = readable_project(name)
    found = find_report(project, report_id, readable_reports(project))
    if found is None and find_report(project, report_id):
        ask_to_sign_in()
    return found or abort(404, f"There is no report {report_id}; it may have been erased.")


def metric_or_404(project: Project, metric_id: int) -> Metric:
    return find_metric(project, metric_id) or abort(404, f"There is no metric {metric_id}.")


def accepts_system_token(view: View) -> View:
    """Let the view accept a system's token. Other views reject such tokens."""
    return accepts_token(view, system_for_token)


def current_system() -> System | None:
    owner = token_owner()
    return owner if isinstance(owner, System) else None
