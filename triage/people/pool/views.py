"""The pages for absences. Members manage their own, and admins anyone's."""

from datetime import date

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.core import clock
from triage.core.web.form_errors import flash_errors, validate
from triage.people.accounts.access import current_member
from triage.people.accounts.members import active_members, require_member
from triage.people.accounts.models import Member, Role
from triage.people.pool import absences
from triage.people.pool.forms import AbsenceForm, NewAbsenceForm, set_member_choices
from triage.people.pool.models import Absence
from triage.people.pool.terms import profiler_terms

blueprint = Blueprint("absences", __name__, url_prefix="/absences")


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page(NewAbsenceForm(member=current_member().email, first_day=clock.today()))


@blueprint.post("")
def add() -> ResponseReturnValue:
    form = NewAbsenceForm()
    validate(form, lambda: _page(form))
    member = require_member(form.member.data or current_member().email, field="member")
    absences.add_absence(current_member(), member, *_days_and_stand_in(form))
    flash(f"The rotation will skip {member.name} on those days.")
    return redirect(url_for(".index"))


@blueprint.route("/<int:absence_id>", methods=["GET", "POST"])
def edit(absence_id: int) -> ResponseReturnValue:
    flash_errors(url_for(".index"))
    absence = absences.require_editable_absence(current_member(), absence_id)
    if request.method != "POST":
        return _edit_page(absence, _stored_form(absence))
    form = AbsenceForm()
    validate(form, lambda: _edit_page(absence, form))
    with form.editing(lambda: _stored_form(absence)):
        absences.change_absence(current_member(), absence_id, *_days_and_stand_in(form))
    flash(f"The absence of {absence.member.name} is changed.")
    return redirect(url_for(".index"))


@blueprint.post("/<int:absence_id>/end")
def end(absence_id: int) -> ResponseReturnValue:
    flash_errors(url_for(".index"))
    member = absences.end_absence(current_member(), absence_id)
    flash(f"The absence of {member.name} is called off.")
    return redirect(url_for(".index"))


def _page(form: NewAbsenceForm) -> str:
    member = current_member()
    is_admin = member.has_role(Role.ADMIN)
    set_member_choices(form.member, active_members() if is_admin else [member])
    profilers = [term.member for term in profiler_terms() if is_admin or term.member != member]
    set_member_choices(form.stand_in, profilers, blank="Nobody")
    coming = absences.upcoming_absences()
    return render_template(
        "people/pool/absences.html",
        form=form,
        absences=coming,
        gaps=absences.stand_in_gaps(coming),
    )


def _stored_form(absence: Absence) -> AbsenceForm:
    return AbsenceForm(
        formdata=None,
        first_day=absence.first_day,
        last_day=absence.last_day,
        stand_in=absence.stand_in.email if absence.stand_in else "",
    )


def _edit_page(absence: Absence, form: AbsenceForm) -> str:
    others = [term.member for term in profiler_terms() if term.member != absence.member]
    set_member_choices(form.stand_in, others, blank="Nobody")
    return render_template("people/pool/absence.html", form=form, absence=absence)


def _days_and_stand_in(form: AbsenceForm) -> tuple[date, date, Member | None]:
    stand_in = require_member(form.stand_in.data, field="stand_in") if form.stand_in.data else None
    return form.data["first_day"], form.data["last_day"], stand_in
