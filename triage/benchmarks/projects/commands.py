"""The `triage project` and `triage system` commands."""

import sys
from typing import Any

import click

from triage.benchmarks import deletion
from triage.benchmarks.models import System
from triage.benchmarks.projects import actions, systems
from triage.benchmarks.projects.branches import wrong_branches
from triage.benchmarks.schemas import project_record
from triage.core.commands import with_database
from triage.core.dates import moment
from triage.core.db import db
from triage.lib.commands import json_option
from triage.lib.output import print_json, print_table, say, warn

_project_argument = click.argument("project_name", metavar="PROJECT")
_system_argument = click.argument("name", metavar="SYSTEM")
_yes_option = click.option("--yes", is_flag=True, help="Do not ask first. A script is never asked.")


def _ask_in_a_terminal(question: str, yes: bool) -> None:
    if sys.stdin.isatty() and not yes:
        db.session.rollback()  # Do not hold a transaction while waiting for the user.
        click.confirm(question, abort=True, err=True)


@click.group()
def project() -> None:
    """List, change or remove the projects that have benchmarks."""


@project.command("list")
@json_option
@with_database
def list_projects(as_json: bool) -> None:
    """List the projects, with their systems."""
    found = actions.all_projects()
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
@click.option("--main-branch", help="The branch whose reports form the history.")
@click.option("--repository", metavar="URL", help="For links. It may contain {commit}.")
@click.option("--component", metavar="P::C", help="Where its regressions are filed.")
@click.option("--public/--private", "is_public", default=None, help="Whether anyone may read it.")
@click.option(
    "--bug-details/--no-bug-details",
    "allows_bug_details",
    default=None,
    help="Whether its bugs have the details, even of a private project or repository.",
)
@with_database
def set_project(project_name: str, **settings: Any) -> None:
    """Update the given settings of a project."""
    changed = actions.change_project(project_name, **settings)
    say(f"{changed.name} is saved: {changed.page()}")


@project.command("remove")
@_project_argument
@click.confirmation_option(prompt="Erase the project, with all its reports and alerts?")
@with_database
def remove_project(project_name: str) -> None:
    """Erase a project, with all its reports and alerts."""
    deletion.remove_project(project_name)
    say(f"{project_name} is erased.")


@click.group()
def system() -> None:
    """Let machines upload benchmark reports."""


@system.command()
@_project_argument
@_system_argument
@with_database
def add(project_name: str, name: str) -> None:
    """Add a system, and its project if that is new. Prints only the token."""
    say(systems.register_system(project_name, name))


@system.command()
@_project_argument
@_system_argument
@_yes_option
@with_database
def token(project_name: str, name: str, yes: bool) -> None:
    """Replace a system's token, and print only the new one. The old one stops working."""
    if systems.require_system(actions.require_project(project_name), name).token_hash:
        _ask_in_a_terminal(f"Replace the token of {name}? The old one stops working.", yes)
    say(systems.renew_token(project_name, name))


@system.command()
@_project_argument
@_system_argument
@_yes_option
@with_database
def retire(project_name: str, name: str, yes: bool) -> None:
    """Revoke a system's token, and stop reporting it as silent. Its history stays."""
    _ask_in_a_terminal(f"Retire {name}? Its token stops working.", yes)
    systems.retire_system(project_name, name)
    say(f"{name} is retired.")


@system.command("remove")
@_project_argument
@_system_argument
@click.confirmation_option(prompt="Erase the system, with all its reports?")
@with_database
def remove_system(project_name: str, name: str) -> None:
    """Erase a system, with all its reports."""
    deletion.remove_system(project_name, name)
    say(f"{name} is erased.")


def _columns(system: System | None) -> tuple[str, str]:
    if system is None:
        return "", ""
    last = moment(system.reported_at) if system.reported_at else "Never"
    remark = " (retired)" if system.is_retired else " (silent)" if system.is_silent else ""
    return system.name, last + remark
