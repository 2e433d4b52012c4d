"""The view and the command with which an admin gives a bug to another profiler."""

import click
from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from triage.cases.bug_page import validate_on_bug_page
from triage.cases.commands import bug_argument, print_queued
from triage.cases.enums import Source
from triage.cases.forms import ReassignForm
from triage.cases.models import Case
from triage.cases.workload import backlog
from triage.core.commands import with_database
from triage.core.web.access import abort_unless_role
from triage.lib.commands import acting_option
from triage.people.accounts.access import current_member
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Member, Role

blueprint = Blueprint("workload", __name__)


@blueprint.post("/bugs/<int:bug_id>/profiler")
def reassign(bug_id: int) -> ResponseReturnValue:
    abort_unless_role(Role.ADMIN)
    validate_on_bug_page(bug_id, form := ReassignForm())
    to = require_member(form.to.data, field="to")
    reason, seen = form.data["reason"], form.seen.data
    case = backlog.reassign(bug_id, current_member(), Source.WEB, to=to, reason=reason, seen=seen)
    flash(_confirmation(case, to))
    return redirect(url_for("bugs.detail", bug_id=bug_id))


@click.command("reassign")
@bug_argument
@acting_option
@click.option("--to", required=True, metavar="EMAIL", help="The new profiler.")
@click.option("--reason", required=True)
@with_database
def reassign_command(bug: int, email: str, to: str, reason: str) -> None:
    """Give a bug to another profiler."""
    profiler = require_member(to)
    case = backlog.reassign(bug, require_member(email), Source.COMMAND, to=profiler, reason=reason)
    print_queued(_confirmation(case, profiler))


def _confirmation(case: Case, to: Member) -> str:
    return f"Bug {case.bug_id} {'would go to' if case.is_preview else 'is with'} {to.name} now."
