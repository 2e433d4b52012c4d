"""`project` and `system`."""

import click

from triage.cli.options import json_option
from triage.cli.output import print_json, print_table, say, warn
from triage.cli.running import installed
from triage.reports import erasing
from triage.reports.history import projects, systems
from triage.reports.history.branches import wrong_branches
from triage.reports.history.models import System
from triage.reports.records import project_record
from triage.web.templating import moment

_project_argument = click.argument("project_name", metavar="PROJECT")
_system_argument = click.argument("name", metavar="SYSTEM")


@click.group()
def project() -> None:
    """List, change or remove the projects that have benchmarks."""


@project.command("list")
@json_option
@installed
def list_projects(as_json: bool) -> None:
    """List them, with their systems."""
    found = projects.all_projects()
    if as_json:
        print_json([project_record(each).model_dump(mode="json") for each in found])
    elif found:
        rows = (
            (each.name, each.main_branch, "yes" if each.is_public else "no", *_columns(system))
            for each in found
            for system in each.systems or (None,)
        )
        print_table(("Project", "Main branch", "Public", "System", "Last report"), rows)
        for wrong in wrong_branches(found):
            warn(f"{wrong.text} {wrong.advice}")
    else:
        say("There is no project. `triage system add PROJECT SYSTEM` makes one.")


@project.command("set")
@_project_argument
@click.option("--main-branch", help="The one whose reports form the history.")
@click.option("--repository", metavar="URL", help="For links. It may hold {commit}.")
@click.option("--component", metavar="P::C", help="Where its regressions are filed.")
@click.option("--public/--private", "is_public", default=None, help="Whether anyone may read it.")
@click.option(
    "--bug-details/--no-bug-details",
    default=None,
    help="Whether its bugs have the details, even of a private project or repository.",
)
@installed
def set_project(
    project_name: str,
    main_branch: str | None,
    repository: str | None,
    component: str | None,
    is_public: bool | None,
    bug_details: bool | None,
) -> None:
    """Change what is given."""
    changed = projects.change_project(
        project_name,
        main_branch=main_branch,
        repository=repository,
        component=component,
        is_public=is_public,
        allows_bug_details=bug_details,
    )
    say(f"{changed.name} is saved: {changed.page()}")


@project.command("remove")
@_project_argument
@click.confirmation_option(prompt="Erase the project, with all its reports and alerts?")
@installed
def remove_project(project_name: str) -> None:
    """Erase one, with all its reports and alerts."""
    projects.remove_project(project_name)
    say(f"{project_name} is erased.")


@click.group()
def system() -> None:
    """Let machines upload benchmark reports."""


@system.command()
@_project_argument
@_system_argument
@installed
def add(project_name: str, name: str) -> None:
    """Add one, and its project if that is new. Prints its token, alone."""
    say(systems.enrol_system(project_name, name))


@system.command()
@_project_argument
@_system_argument
@installed
def token(project_name: str, name: str) -> None:
    """Print a new token, alone. The old one stops working."""
    say(systems.renew_token(project_name, name))


@system.command()
@_project_argument
@_system_argument
@installed
def retire(project_name: str, name: str) -> None:
    """End its token, and stop missing its reports. Its history stays."""
    systems.retire_system(project_name, name)
    say(f"{name} is retired.")


@system.command("remove")
@_project_argument
@_system_argument
@click.confirmation_option(prompt="Erase the system, with all its reports?")
@installed
def remove_system(project_name: str, name: str) -> None:
    """Erase one, with all its reports."""
    erasing.remove_system(project_name, name)
    say(f"{name} is erased.")


def _columns(system: System | None) -> tuple[str, str]:
    if system is None:
        return "", ""
    last = moment(system.reported_at) if system.reported_at else "Never"
    remark = " (retired)" if system.is_retired else " (silent)" if system.is_silent else ""
    return system.name, last + remark
