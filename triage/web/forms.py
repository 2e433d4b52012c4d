"""The forms. They only parse: the rules are the actions', whose errors land at their field."""

from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
    EmailField,
    Form,
    HiddenField,
    IntegerField,
    PasswordField,
    RadioField,
    SelectField,
    StringField,
    TextAreaField,
)
from wtforms.validators import InputRequired, Optional
from wtforms.widgets import HiddenInput

from triage.errors import InputError
from triage.tracker.values import MAX_ID
from triage.web.impact_field import ImpactField


class SignInForm(FlaskForm):
    email = EmailField("Mail address", [InputRequired("Enter your mail address.")])
    password = PasswordField("Password", [InputRequired("Enter your password.")])


class CaseForm(FlaskForm):
    seen = IntegerField(widget=HiddenInput(), validators=[Optional()])


class AnalysisForm(CaseForm):
    component = StringField("Component", description="Where the fault lies.")
    component_reason = StringField(
        "Why it stays there",
        description="Only needed if the component is still a general one, such as Untriaged.",
    )
    next_steps = TextAreaField(
        "Next steps",
        description="What the profile shows, a link to it, and what an engineer should try first.",
    )
    impact = ImpactField()
    priority = RadioField("Suggested priority", validate_choice=False)
    profile = SelectField("The profile that it rests on", validate_choice=False)

    @property
    def typed(self) -> dict[str, str]:
        fields = (self.component, self.component_reason, self.next_steps, self.priority)
        return {field.name: field.data or "" for field in (*fields, self.impact)}

    @property
    def draft(self) -> dict[str, str]:
        return self.typed | {"impact": self.impact.kept, "profile": self.profile.data or ""}

    @property
    def profile_id(self) -> int | None:
        chosen = self.profile.data or ""
        return int(chosen) if chosen.isdecimal() and len(chosen) <= len(str(MAX_ID)) else None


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


class ReassignForm(CaseForm):
    to = SelectField("Give it to", validate_choice=False)
    reason = StringField("Reason")


def show_error(form: Form, error: InputError) -> None:
    for each in (error, *error.others):
        if each.field and each.field in form:
            form[each.field].errors = [*form[each.field].errors, str(each)]
        else:
            form.form_errors.append(str(each))
