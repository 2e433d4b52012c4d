"""The base of all forms that act on a case, and the form to reassign one."""

from flask_wtf import FlaskForm
from wtforms import (
    IntegerField,
    SelectField,
    StringField,
)
from wtforms.validators import Optional
from wtforms.widgets import HiddenInput


class CaseForm(FlaskForm):
    seen = IntegerField(widget=HiddenInput(), validators=[Optional()])


class ReassignForm(CaseForm):
    to = SelectField("Give it to", validate_choice=False)
    reason = StringField("Reason")
