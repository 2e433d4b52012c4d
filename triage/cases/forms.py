"""The base of all forms that act on a case, and the form to reassign one."""

from typing import Any

from flask_wtf import FlaskForm
from wtforms import IntegerField, SelectField, StringField
from wtforms.widgets import HiddenInput


class CaseForm(FlaskForm):
    # The case's revision when the page was loaded.
    seen = IntegerField(widget=HiddenInput())

    def validate_seen(self, field: IntegerField) -> None:
        """Treat an empty or unreadable revision as none: nobody can correct a hidden field."""
        field.errors = []

    @property
    def arguments(self) -> dict[str, Any]:
        """Return the values by field name, for an action whose parameters have those names."""
        return {name: value for name, value in self.data.items() if name != "csrf_token"}


class ReassignForm(CaseForm):
    to = SelectField("Give it to", default="", validate_choice=False)
    reason = StringField("Reason", default="")
