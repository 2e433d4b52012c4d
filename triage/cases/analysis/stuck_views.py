"""A profiler's call for help, whose form stands beside the analysis."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import TextAreaField

from triage.cases.analysis.help_requests import mentor_of, present_mentor_of, request_help
from triage.cases.bug_page import case_or_404
from triage.cases.enums import Source
from triage.core.web.forms import show_error
from triage.lib.errors import InputError
from triage.lib.text import pluralize
from triage.people.accounts.access import current_member

blueprint = Blueprint("stuck", __name__)
blueprint.add_app_template_global(mentor_of, "mentor_of")
blueprint.add_app_template_global(present_mentor_of, "present_mentor_of")


class StuckForm(FlaskForm):
    note = TextAreaField("What have you tried?")


@blueprint.app_template_global()
def empty_stuck_form() -> StuckForm:
    return StuckForm(formdata=None)


@blueprint.post("/bugs/<int:bug_id>/stuck")
def call(bug_id: int) -> ResponseReturnValue:
    case, form = case_or_404(bug_id), StuckForm()
    try:
        told = request_help(bug_id, current_member(), Source.WEB, note=form.note.data or "")
    except InputError as error:
        show_error(form, error)
        return render_template("cases/analysis/stuck.html", case=case, form=form), 422
    names = told[0].name if len(told) == 1 else pluralize(len(told), "other profiler")
    flash(f"Your note is on its way to {names}. The bug stays yours.")
    return redirect(url_for("bugs.detail", bug_id=bug_id))
