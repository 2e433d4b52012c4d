"""The form with which an admin gives a bug to another profiler."""

from wtforms import SelectField, StringField

from triage.cases.forms import CaseForm


class ReassignForm(CaseForm):
    to = SelectField("Give it to", default="", validate_choice=False)
    reason = StringField("Reason", default="")
