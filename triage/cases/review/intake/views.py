"""Nominated bugs, and nominating one."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy.orm import joinedload
from wtforms import StringField

from triage.cases import queries
from triage.cases.bug_page import case_or_404
from triage.cases.enums import Source, State
from triage.cases.forms import CaseForm
from triage.cases.lingering import views
from triage.cases.models import Case
from triage.cases.review.intake import actions
from triage.cases.review.undo_views import flash_with_undo
from triage.core.db.queries import CappedCount
from triage.core.web.access import forbid_unless
from triage.core.web.forms import show_error
from triage.core.web.paging import paginate
from triage.lib.errors import InputError
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role
from triage.trackers.bugzilla.models import MirroredBug

blueprint = Blueprint("intake", __name__, url_prefix="/intake")
blueprint.register_blueprint(views.blueprint)


class NominationForm(FlaskForm):
    reference = StringField("Nominate a bug", description="Its number, or its link.")


class IntakeForm(CaseForm):
    # `analysis`, `decline` or a priority, by the button that was pressed.
    verdict = StringField()
    reason = StringField()


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _render(NominationForm(formdata=None))


@blueprint.post("")
def nominate() -> ResponseReturnValue:
    form = NominationForm()
    try:
        case = actions.nominate(form.reference.data or "", current_member(), Source.WEB)
    except InputError as error:
        show_error(form, error)
        return _render(form), 422
    flash(f"Bug {case.bug_id} is nominated.")
    return redirect(url_for(".index"))


@blueprint.post("/<int:bug_id>")
def decide(bug_id: int) -> ResponseReturnValue:
    forbid_unless(Role.TRIAGER)
    case, form, member = case_or_404(bug_id), IntakeForm(), current_member()
    seen, verdict = form.seen.data, form.verdict.data or ""
    try:
        if verdict == "analysis":
            actions.request_analysis(bug_id, member, Source.WEB, seen=seen)
        elif verdict == "decline":
            actions.decline(bug_id, member, Source.WEB, reason=form.reason.data or "", seen=seen)
        else:
            actions.rate(bug_id, member, Source.WEB, priority=verdict, seen=seen)
    except InputError as error:
        flash(str(error), "error")
        return _render(NominationForm(formdata=None), {bug_id: form.reason.data or ""}), 422
    rating = f" as {case.priority}" if case.priority else ""
    flash_with_undo(f"Bug {bug_id} is {case.state.label}{rating}.", [case])
    return redirect(url_for(".index"))


def _render(form: NominationForm, typed_reasons: dict[int, str] | None = None) -> str:
    with_comments = joinedload(Case.bug).selectinload(MirroredBug.comments)
    nominated = queries.select_cases([State.NOMINATED]).options(with_comments)
    total = CappedCount(queries.state_counts(State.NOMINATED).total())
    return render_template(
        "cases/review/intake/index.html",
        form=form,
        page=paginate(nominated, per_page=25, total=total),
        look_ups=actions.unresolved_nominations(),
        typed_reasons=typed_reasons or {},
        writes=queries.undelivered_writes(),
    )
