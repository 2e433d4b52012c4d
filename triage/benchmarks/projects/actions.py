"""Adds and changes projects."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from triage.benchmarks.history.main_branch import set_main_branch, update_history
from triage.benchmarks.history.validation import key_of, validate_branch, validate_name
from triage.benchmarks.locks import ALL_PROJECTS
from triage.benchmarks.models import COMMIT_PLACEHOLDER, Project
from triage.cases.sync.filing import actions as filing
from triage.core.db import db, transaction
from triage.lib.errors import InputError, collect_errors
from triage.lib.settings import validate_url
from triage.lib.text import shorten, validate_text

MAX_PROJECTS = 200
MAX_URL_LENGTH = 2000


def all_projects(*, only_public: bool = False) -> list[Project]:
    query = sa.select(Project).options(selectinload(Project.systems)).order_by(Project.key)
    return list(db.session.scalars(query.where(Project.is_public) if only_public else query))


def find_project(name: str) -> Project | None:
    return db.session.scalar(sa.select(Project).where(Project.key == key_of(name)))


def require_project(name: str) -> Project:
    if project := find_project(name):
        return project
    raise InputError(f"There is no project {shorten(name)!r}.", field="project")


def add_project(name: str, main_branch: str = "main") -> Project:
    name = validate_name(name, "project")
    with transaction(ALL_PROJECTS):
        if find_project(name):
            raise InputError(f"There is a project {name} already.", field="project")
        if db.session.execute(sa.select(sa.func.count(Project.id))).scalar_one() >= MAX_PROJECTS:
            raise InputError(f"There may be {MAX_PROJECTS} projects; remove one first.")
        db.session.add(project := Project(name=name, key=key_of(name), main_branch=main_branch))
        db.session.flush()
    return project


def change_project(
    name: str,
    *,
    main_branch: str | None = None,
    repository: str | None = None,
    component: str | None = None,
    is_public: bool | None = None,
    allows_bug_details: bool | None = None,
    check: Callable[[], None] = lambda: None,
) -> Project:
    """Update the given fields, unless `check` raises. A new main branch rebuilds the history.

    That takes transactions of its own, so do not call this inside one.
    """
    is_return = False
    with transaction(), collect_errors() as checking:
        project = require_project(name)
        check()
        if main_branch is not None:
            with checking():
                is_return = set_main_branch(project, validate_branch(main_branch, "main_branch"))
        if repository is not None:
            with checking():
                project.repository = _validate_repository(repository)
        if component is not None and component != project.component:
            with checking():
                known = component.strip() and filing.component_to_file_in(component)
                project.component = str(known)
        if is_public is not None:
            project.is_public = is_public
        if allows_bug_details is not None:
            project.allows_bug_details = allows_bug_details
        if not project.is_public:
            filing.withdraw_details(filing.public_project_reason(project.key))
        if not project.allows_bug_details:
            filing.withdraw_details(filing.project_setting_reason(project.key))
    if main_branch is not None:
        update_history(project, is_return=is_return)
    return project


def _validate_repository(text: str) -> str:
    url = validate_text(text, field="repository", label="URL", limit=MAX_URL_LENGTH, required=False)
    try:
        url = url and validate_url(url)
    except ValueError as error:
        raise InputError(f"The repository {error}.", field="repository") from None
    if "@" in url.partition("://")[2].partition("/")[0]:
        raise InputError("Leave the user and the password out of the URL.", field="repository")
    return url if COMMIT_PLACEHOLDER in url else url.rstrip("/").removesuffix(".git")
