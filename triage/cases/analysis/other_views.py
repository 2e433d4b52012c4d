"""A profiler's actions on a bug, besides the analysis."""

from collections.abc import Callable

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from triage.cases.analysis import actions, drafts, questions
from triage.cases.analysis.forms import (
    HandBackForm,
    OutcomeForm,
    QuestionForm,
    TakeForm,
    TimeForm,
    WithdrawalForm,
)
from triage.cases.bug_page import case_or_404, render_bug_page
from triage.cases.enums import Source
from triage.cases.forms import CaseForm
from triage.core.web.forms import show_error
from triage.lib.errors import InputError
from triage.people.accounts.access import current_member

blueprint = Blueprint("profiler", __name__, url_prefix="/bugs/<int:bug_id>")


@blueprint.post("/take")
def take(bug_id: int) -> ResponseReturnValue:
    def act() -> None:
        actions.take(bug_id, current_member(), Source.WEB)

    return _respond(bug_id, TakeForm(), act, f"Bug {bug_id} is yours.")


@blueprint.post("/question")
def ask(bug_id: int) -> ResponseReturnValue:
    form = QuestionForm()

    def act() -> None:
        questions.ask(
            bug_id,
            current_member(),
            Source.WEB,
            question=form.question.data or "",
            whom=form.whom.data or "",
            seen=form.seen.data,
        )

    return _respond(bug_id, form, act, f"Bug {bug_id} returns to your queue with the answer.")


@blueprint.post("/question/withdrawal")
def withdraw_question(bug_id: int) -> ResponseReturnValue:
    form = WithdrawalForm()

    def act() -> None:
        questions.withdraw_question(bug_id, current_member(), Source.WEB, seen=form.seen.data)

    return _respond(bug_id, form, act, f"Bug {bug_id} is back in your queue.")


@blueprint.post("/hand-back")
def hand_back(bug_id: int) -> ResponseReturnValue:
    form = HandBackForm()

    def act() -> None:
        reason, seen = form.reason.data or "", form.seen.data
        actions.hand_back(bug_id, current_member(), Source.WEB, reason=reason, seen=seen)

    return _respond(bug_id, form, act, f"Bug {bug_id} is back with the pool.")


@blueprint.post("/outcome")
def conclude(bug_id: int) -> ResponseReturnValue:
    form = OutcomeForm()

    def act() -> None:
        actions.submit_outcome(
            bug_id,
            current_member(),
            Source.WEB,
            outcome=form.outcome.data or "",
            explanation=form.explanation.data or "",
            duplicate_of=form.duplicate_of.data or "",
            seen=form.seen.data,
        )

    return _respond(bug_id, form, act, f"Your finding on bug {bug_id} is with the triage team.")


@blueprint.post("/time")
def log_time(bug_id: int) -> ResponseReturnValue:
    form = TimeForm()

    def act() -> None:
        drafts.log_time(bug_id, current_member(), form.duration.data or "")

    return _respond(bug_id, form, act, "Your time is logged.")


def _respond(
    bug_id: int, form: CaseForm, act: Callable[[], None], done: str
) -> ResponseReturnValue:
    case = case_or_404(bug_id)
    try:
        act()
    except InputError as error:
        show_error(form, error)
        return render_bug_page(case, form), 422
    flash(done)
    return redirect(url_for("bugs.detail", bug_id=bug_id))
