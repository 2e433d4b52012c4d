"""An admin's hand on a project: its settings, its systems and their tokens, and erasing."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, StringField

from triage.benchmarks import deletion
from triage.benchmarks.history.names import key_of
from triage.benchmarks.models import Project
from triage.benchmarks.projects import actions, systems
from triage.benchmarks.projects.access import readable_project
from triage.core.web.access import forbid_unless
from triage.core.web.edit_forms import EditForm, unchanged
from triage.core.web.forms import show_error, status_of
from triage.lib.errors import InputError
from triage.people.accounts.models import Role
from triage.trackers.bugzilla.catalog import active_components

blueprint = Blueprint("project_settings", __name__, url_prefix="/projects")


class ProjectForm(EditForm):
    main_branch = StringField("Main branch", description="Its reports form the history.")
    repository = StringField(
        "Repository",
        description="Its address on GitHub, GitLab or Gitea, or any commit's with {commit} in it.",
    )
    component = StringField("Component", description="Where its regressions are filed.")
    is_public = BooleanField("Anyone may read its reports, without signing in")
    allows_bug_details = BooleanField(
        "Its bugs may name benchmarks, figures, commits and pull requests, even private ones"
    )


class SystemForm(FlaskForm):
    system = StringField("New system", description="A machine, or machines that are all alike.")


@blueprint.before_request
def admins_only() -> None:
    forbid_unless(Role.ADMIN)


@blueprint.post("")
def add() -> ResponseReturnValue:
    try:
        project = actions.add_project(request.form.get("project", ""))
    except InputError as error:
        flash(str(error), "error")
        return redirect(url_for("projects.index"))
    return redirect(url_for(".index", name=project.name))


@blueprint.get("/<name>/settings")
def index(name: str) -> ResponseReturnValue:
    return _page(readable_project(name))


@blueprint.post("/<name>/settings")
def change(name: str) -> ResponseReturnValue:
    project, form = readable_project(name), ProjectForm()
    try:
        actions.change_project(
            name,
            main_branch=form.main_branch.data or "",
            repository=form.repository.data or "",
            component=form.component.data or "",
            is_public=form.is_public.data,
            allows_bug_details=form.allows_bug_details.data,
            check=lambda: form.refuse_if_stale(ProjectForm(formdata=None, obj=project)),
        )
    except InputError as error:
        show_error(form, error)
        return _page(project, form=form), status_of(error)
    flash("The settings are saved.")
    return redirect(url_for(".index", name=project.name))


@blueprint.post("/<name>/systems")
def add_system(name: str) -> ResponseReturnValue:
    project, form = readable_project(name), SystemForm()
    try:
        token = systems.enrol_system(name, form.system.data or "")
    except InputError as error:
        show_error(form, error)
        return _page(project, system_form=form), 422
    return _page(project, token=token)


@blueprint.post("/<name>/systems/<system>/token")
def renew_token(name: str, system: str) -> ResponseReturnValue:
    project = readable_project(name)
    try:
        with _same_token(project, system):
            token = systems.renew_token(name, system)
    except InputError as error:
        flash(str(error), "error")
        return redirect(url_for(".index", name=project.name))
    return _page(project, token=token)


@blueprint.post("/<name>/systems/<system>/retirement")
def retire_system(name: str, system: str) -> ResponseReturnValue:
    def retire() -> None:
        with _same_token(readable_project(name), system):
            systems.retire_system(name, system)

    return _act(name, retire, "The system is retired.")


@blueprint.post("/<name>/removal")
def remove(name: str) -> ResponseReturnValue:
    """The typed name says what goes, and that it is meant."""
    project, typed = readable_project(name), request.form.get("typed", "")
    if request.form.get("what") != "project":
        return _act(name, lambda: deletion.remove_system(name, typed), "The system is erased.")
    if key_of(typed) != project.key:
        flash("To erase the project, type its name.", "error")
        return redirect(url_for(".index", name=project.name))
    actions.remove_project(name)
    flash("The project is erased.")
    return redirect(url_for("projects.index"))


@blueprint.post("/<name>/metrics/<int:metric_id>/removal")
def remove_metric(name: str, metric_id: int) -> ResponseReturnValue:
    news = "The metric's history is erased."
    return _act(name, lambda: deletion.remove_metric(name, metric_id), news, "projects.detail")


@blueprint.post("/<name>/reports/<int:report_id>/removal")
def remove_report(name: str, report_id: int) -> ResponseReturnValue:
    news = "The report is erased."
    return _act(name, lambda: deletion.remove_report(name, report_id), news, "reports.index")


def _same_token(project: Project, system: str) -> AbstractContextManager[None]:
    return unchanged("its token", lambda: systems.require_system(project, system).token_hash)


def _act(
    name: str, action: Callable[[], None], news: str, back_to: str = ".index"
) -> ResponseReturnValue:
    project = readable_project(name)
    try:
        action()
        flash(news)
    except InputError as error:
        flash(str(error), "error")
    return redirect(url_for(back_to, name=project.name))


def _page(
    project: Project,
    *,
    form: ProjectForm | None = None,
    system_form: SystemForm | None = None,
    token: str = "",
) -> str:
    return render_template(
        "benchmarks/projects/settings.html",
        project=project,
        form=form or ProjectForm(formdata=None, obj=project),
        system_form=system_form or SystemForm(formdata=None),
        token=token,
        components=active_components(),
    )
