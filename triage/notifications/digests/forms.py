"""The forms for a member's digest preferences and for adding a subscriber."""

from typing import Any, get_args

from flask_wtf import FlaskForm
from wtforms import BooleanField, EmailField, SelectChoice, SelectField

from triage.core.web.edit_forms import EditForm
from triage.notifications.digests.models import team_schedule
from triage.notifications.digests.subscriptions import time_zones
from triage.notifications.settings import Weekday

_DAYS = [day.capitalize() for day in get_args(Weekday)]


def _number_or_none(value: str | int | None) -> int | None:
    return None if value is None or value == "" else int(value)


class PreferencesForm(EditForm):
    is_on = BooleanField("Send me a weekly digest")
    weekday = SelectField("Day", coerce=_number_or_none, validate_choice=False)
    hour = SelectField("Time", coerce=_number_or_none, validate_choice=False)
    zone = SelectField("Time zone", validate_choice=False)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        team = team_schedule()
        hours = [(hour, f"{hour:02}:00") for hour in range(24)]
        zones = [(zone, zone.replace("_", " ")) for zone in time_zones()]
        for field, default, choices in (
            (self.weekday, _DAYS[team.weekday], list(enumerate(_DAYS))),
            (self.hour, f"{team.at:%H:%M}", hours),
            (self.zone, team.zone.key, zones),
        ):
            field.choices = [SelectChoice("", f"The team's ({default})")] + [
                SelectChoice(str(value), label) for value, label in choices
            ]


class SubscriberForm(FlaskForm):
    address = EmailField("Email", description="A person or a mailing list that has asked for it.")
