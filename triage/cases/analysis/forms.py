"""The forms of a profiler's other actions on a bug."""

from wtforms import (
    HiddenField,
    RadioField,
    SelectField,
    StringField,
    TextAreaField,
)

from triage.cases.analysis.impact.forms import ImpactField
from triage.cases.enums import Outcome
from triage.cases.forms import CaseForm
from triage.lib.text import MAX_ID


class TakeForm(CaseForm):
    pass


class QuestionForm(CaseForm):
    whom = StringField("Whom to ask", description="Their Bugzilla login.")
    question = TextAreaField(
        "Question",
        description="The bug leaves your queue, and your clock stops, until they answer.",
    )


class WithdrawalForm(CaseForm):
    pass


class HandBackForm(CaseForm):
    reason = StringField(
        "Why not you?",
        description="Such as the platform, expertise or time. It goes to Bugzilla, and the bug "
        "does not come back to you.",
    )


class OutcomeForm(CaseForm):
    outcome = RadioField("Outcome", validate_choice=False)
    outcomes = tuple(Outcome)
    duplicate_of = StringField("Duplicate of", description="For a duplicate: a number or a link.")
    explanation = TextAreaField(
        "What you found", description="The triage team confirms it, which ends the case."
    )


class TimeForm(CaseForm):
    duration = StringField("Add time")


class AnalysisForm(CaseForm):
    # Of the draft that it started from.
    version = HiddenField()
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
