"""Checks benchmark projects: their component for regressions, silent systems and branches."""

from collections.abc import Iterator

from triage.benchmarks.projects.actions import all_projects
from triage.benchmarks.projects.branches import wrong_branches
from triage.benchmarks.projects.systems import silent_systems
from triage.benchmarks.settings import ReportsSettings
from triage.cases.sync.filing.actions import component_to_file_in
from triage.core.checks import Finding, Level
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import counted
from triage.trackers.bugzilla.catalog import active_components

_SUBJECT = "Benchmarks"
_FIX = "Set reports.component, or run `triage project set NAME --component P::C`."


def check_reports() -> Iterator[Finding]:
    settings, projects, findings = current_settings(ReportsSettings), all_projects(), []
    level = Level.FAILED if settings.file_confident else Level.WARNING
    for project in projects:
        component = project.component or settings.component
        try:
            if component and active_components():
                component_to_file_in(component)
        except InputError as error:
            findings.append(Finding(_SUBJECT, level, f"{project.name}: {error}", _FIX))
        if settings.file_confident and not component:
            text = f"{project.name} has no component for its regressions."
            findings.append(Finding(_SUBJECT, level, text, _FIX))
    for system in silent_systems():
        text = f"{system.name} of {system.project.name} has gone silent."
        findings.append(Finding(_SUBJECT, Level.WARNING, text, "Look at it, or retire it."))
    for wrong in wrong_branches(projects):
        fix = "Upload the main branch, or run `triage project set NAME --main-branch BRANCH`."
        findings.append(Finding(_SUBJECT, Level.WARNING, wrong.text, fix))
    yield from findings
    if projects and not findings:
        text = f"No system of {counted(len(projects), 'project')} is silent."
        yield Finding(_SUBJECT, Level.OK, text)
