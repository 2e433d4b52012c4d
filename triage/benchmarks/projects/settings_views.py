"""Admin pages for a project: its settings, its systems and their tokens, and erasing data."""

from contextlib import AbstractContextManager

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.benchmarks import deletion
from triage.benchmarks.history.validation import key_of
from triage.benchmarks.models import Project
from triage.benchmarks.projects import actions, systems
from triage.benchmarks.projects.access import readable_project
from triage.benchmarks.projects.forms import ProjectForm, SystemForm
from triage.core.web.access import restrict_to_role
from triage.core.web.edit_forms import transaction_if_unchanged
from triage.core.web.form_errors import flash_errors, validate
from triage.lib.errors import InputError
from triage.people.accounts.models import Role

blueprint = Blueprint("project_settings", __name__, url_prefix="/projects")
restrict_to_role(blueprint, Role.ADMIN)


@blueprint.post("")
def add() -> ResponseReturnValue:
    flash_errors(url_for("projects.index"))
    project = actions.add_project(request.form.get("project", ""))
    return redirect(url_for(".index", name=project.name))


@blueprint.get("/<name>/settings")
def index(name: str) -> ResponseReturnValue:
    return _page(readable_project(name))


@blueprint.post("/<name>/settings")
def change(name: str) -> ResponseReturnValue:
    project, form = readable_project(name), ProjectForm()
    validate(form, lambda: _page(project, form=form))
    actions.change_project(
        name,
        main_branch=form.main_branch.data or "",
        repository=form.repository.data or "",
        component=form.component.data or "",
        is_public=form.is_public.data,
        allows_bug_details=form.allows_bug_details.data,
        check=lambda: form.refuse_if_stale(ProjectForm(formdata=None, obj=project)),
    )
    flash("The settings are saved.")
    return redirect(url_for(".index", name=project.name))


@blueprint.post("/<name>/systems")
def add_system(name: str) -> ResponseReturnValue:
    project, form = readable_project(name), SystemForm()
    validate(form, lambda: _page(project, system_form=form))
    return _page(project, token=systems.register_system(name, form.system.data or ""))


@blueprint.post("/<name>/systems/<system>/token")
def renew_token(name: str, system: str) -> ResponseReturnValue:
    project = readable_project(name)
    flash_errors(url_for(".index", name=project.name))
    with _same_token(project, system):
        token = systems.renew_token(name, system)
    return _page(project, token=token)


@blueprint.post("/<name>/systems/<system>/retirement")
def retire_system(name: str, system: str) -> ResponseReturnValue:
    project = readable_project(name)
    flash_errors(back := url_for(".index", name=project.name))
    with _same_token(project, system):
        systems.retire_system(name, system)
    flash("The system is retired.")
    return redirect(back)


@blueprint.post("/<name>/removal")
def remove(name: str) -> ResponseReturnValue:
    """Erase the project or one of its systems. The admin confirms by typing its name."""
    project, typed = readable_project(name), request.form.get("typed", "")
    flash_errors(back := url_for(".index", name=project.name))
    if request.form.get("what") != "project":
        deletion.remove_system(name, typed)
        flash("The system is erased.")
        return redirect(back)
    if key_of(typed) != project.key:
        raise InputError("To erase the project, type its name.")
    deletion.remove_project(name)
    flash("The project is erased.")
    return redirect(url_for("projects.index"))


@blueprint.post("/<name>/metrics/<int:metric_id>/removal")
def remove_metric(name: str, metric_id: int) -> ResponseReturnValue:
    flash_errors(back := url_for("projects.detail", name=readable_project(name).name))
    deletion.remove_metric(name, metric_id)
    flash("The metric's history is erased.")
    return redirect(back)


@blueprint.post("/<name>/reports/<int:report_id>/removal")
def remove_report(name: str, report_id: int) -> ResponseReturnValue:
    flash_errors(back := url_for("reports.index", name=readable_project(name).name))
    deletion.remove_report(name, report_id)
    flash("The report is erased.")
    return redirect(back)


def _same_token(project: Project, system: str) -> AbstractContextManager[None]:
    return transaction_if_unchanged(
        "its token", lambda: systems.require_system(project, system).token_hash
    )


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
    )
