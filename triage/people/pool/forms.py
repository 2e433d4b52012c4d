"""The forms of the pool's pages. Like the others, they only parse."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
    DateField,
    EmailField,
    FileField,
    HiddenField,
    SelectChoice,
    SelectField,
    SelectMultipleField,
    StringField,
    TextAreaField,
)

from triage.core.web.edit_forms import EditForm
from triage.lib.errors import InputError
from triage.people.accounts.models import Member
from triage.people.pool.membership import MemberFormData

_SEAT = "seat:"
_ID = re.compile("[0-9]{1,10}")


class AbsenceForm(EditForm):
    first_day = DateField("First day")
    last_day = DateField("Last day")
    stand_in = SelectField(
        "Stand-in", validate_choice=False, description="Gets the new bugs of their components."
    )


class NewAbsenceForm(AbsenceForm):
    member = SelectField("Who", validate_choice=False)


class MemberForm(EditForm):
    name = StringField("Name")
    email = EmailField("Mail address")
    login = StringField("Bugzilla login", description="Only if it differs from the address.")
    roles = SelectMultipleField("Roles", validate_choice=False)
    components = TextAreaField("Represents", description="One a line, such as Core::Layout*.")
    candidacies = TextAreaField(
        "Could also represent", description="Components that may rotate to them next iteration."
    )
    capacity = StringField("Capacity", description="How many bugs they have at once.")
    mentor = SelectField("Mentor", validate_choice=False, description="Whom a newcomer turns to.")

    def details(self, email: str | None = None) -> MemberFormData:
        return MemberFormData(
            name=self.name.data or "",
            email=email or self.email.data or "",
            login=self.login.data or "",
            roles=self.roles.data or [],
            components=self.components.data or "",
            candidacies=self.candidacies.data or "",
            capacity=self.capacity.data or "",
            mentor=self.mentor.data or "",
        )


class QueueForm(FlaskForm):
    to = SelectField("Give them to", validate_choice=False)
    reason = StringField("Reason", description="Bugzilla shows it if you choose a person.")


class UploadForm(FlaskForm):
    file = FileField("Roster file", description="CSV, TSV or .xlsx, up to 5 MB.")
    encoding = StringField(
        "Encoding",
        description="Only for a file that is not Unicode, such as windows-1251 or shift_jis. "
        "If you leave it empty, it is guessed.",
    )
    replace = BooleanField("Deactivate the members who are not in the file")
    # The preview hands the file back, so that the server keeps nothing in between.
    content = HiddenField()
    seen = HiddenField()


class IterationForm(EditForm):
    name = StringField("Name")
    releases = StringField("Releases", description="Such as Firefox 150, 151 and 152.")
    ends_on = DateField("Last day")

    def details(self) -> tuple[str, date, str]:
        if self.ends_on.data is None:
            raise InputError("Enter the last day, as YYYY-MM-DD.", field="ends_on")
        return self.name.data or "", self.ends_on.data, self.releases.data or ""


class PlanForm(IterationForm):
    """`plan_form` adds a field for each key component."""

    @property
    def seats(self) -> dict[str, list[int]]:
        """Who is ticked, by pattern. A component that the form did not have is left out."""
        return {
            field.name.removeprefix(_SEAT): list(map(int, filter(_ID.fullmatch, field.data or ())))
            for field in self
            if field.name.startswith(_SEAT) and field.raw_data != []
        }


def plan_form(
    seats: Mapping[str, list[int]], profilers: Iterable[Member], **options: Any
) -> PlanForm:
    choices = [SelectChoice(str(member.id), member.name) for member in profilers]
    fields = {
        f"seat_{number}": SelectMultipleField(
            pattern, name=_SEAT + pattern, choices=choices, default=[str(each) for each in ids]
        )
        for number, (pattern, ids) in enumerate(seats.items())
    }
    form: PlanForm = type("PlanForm", (PlanForm,), fields)(**options)
    return form


def offer(field: SelectField, members: Iterable[Member], *, blank: str | None = None) -> None:
    people = sorted(members, key=lambda member: member.name.casefold())
    first = [("", blank)] if blank else []
    field.choices = [*first, *((member.email, member.name) for member in people)]
