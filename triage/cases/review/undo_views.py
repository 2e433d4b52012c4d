"""The Undo button beside a page's message, and dismissing the notice of a lost write."""

import re
from collections.abc import Iterable

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from triage.cases.enums import Source, State
from triage.cases.models import Case
from triage.cases.review.undo import undo_all
from triage.cases.sync import lost_writes
from triage.core.web.access import forbid_unless
from triage.lib.errors import InputError
from triage.lib.text import MAX_ID, pluralize
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role
from triage.people.accounts.sign_in_views import go_on_to

blueprint = Blueprint("undo", __name__)

_STEP = re.compile(r"([0-9]{1,10})\.([0-9]{1,10})")
_LISTS = {State.NOMINATED: "intake.index", State.WAITING: "backlog.index"}


def flash_with_undo(message: str, cases: Iterable[Case]) -> None:
    """The button undoes the step that each case has just taken, and no later one."""
    steps = "-".join(f"{case.bug_id}.{case.revision}" for case in cases)
    flash_with_button(message, url_for("undo.undo_steps", steps=steps))


def flash_with_button(message: str, undo_address: str) -> None:
    flash(message, f"undo {undo_address}")  # layout.html reads this category.


def forbid_unless_undoer() -> None:
    """Triagers undo decisions, and admins measures on the backlog."""
    if not current_member().has_role(Role.ADMIN):
        forbid_unless(Role.TRIAGER)


@blueprint.post("/undo")
def undo_steps() -> ResponseReturnValue:
    forbid_unless_undoer()
    member, steps = current_member(), _STEP.findall(request.args.get("steps", ""))
    try:
        cases = undo_all({int(bug): int(seen) for bug, seen in steps}, member, Source.WEB)
    except InputError as error:
        flash(f"Nothing was undone. {error}", "error")
        return go_on_to(request.form.get("page", ""))
    which = f"bug {cases[0].bug_id}" if len(cases) == 1 else pluralize(len(cases), "bug")
    flash(f"Undone, for {which}.")
    return redirect(url_for(_LISTS.get(cases[0].state, "review.agenda")))


@blueprint.post("/lost-writes/<int:message_id>/dismissal")
def dismiss(message_id: int) -> ResponseReturnValue:
    if message_id <= MAX_ID:
        lost_writes.dismiss(current_member(), message_id)
    return go_on_to(request.form.get("page", ""))
