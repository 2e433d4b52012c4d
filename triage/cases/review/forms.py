"""The forms to approve an analysis or send it back."""

from wtforms import BooleanField, HiddenField, RadioField, TextAreaField

from triage.cases.forms import CaseForm


class DecisionForm(CaseForm):
    # The page to go back to.
    origin = HiddenField()


class ApprovalForm(DecisionForm):
    priority = RadioField("Priority", validate_choice=False)
    # Sent in place of a priority, by the button that confirms another outcome.
    confirm = BooleanField()
    note = TextAreaField("Note", description="Why the priority differs.")


class SendBackForm(DecisionForm):
    reason = TextAreaField("What is missing?")
