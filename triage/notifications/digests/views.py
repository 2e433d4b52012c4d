"""The weekly digest: its preview, your preferences, and the team summary's subscribers."""

from typing import get_args

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, EmailField, SelectChoice, SelectField

from triage.core import clock
from triage.core.mail.emails import EmailContent
from triage.core.web.access import forbid_unless
from triage.core.web.edit_forms import EditForm, unchanged
from triage.core.web.forms import show_error, status_of
from triage.core.web.security import framed_mail
from triage.lib.errors import InputError
from triage.notifications.digests import subscriptions
from triage.notifications.digests.models import team_schedule
from triage.notifications.digests.rendering import digest_for, team_summary
from triage.notifications.settings import Weekday
from triage.people.accounts.access import current_member
from triage.people.accounts.members import active_members
from triage.people.accounts.models import Member, Role
from triage.people.pool.absences import away_today

blueprint = Blueprint("digests", __name__, url_prefix="/digest")

_SUMMARY = "summary"
_DAYS = [day.capitalize() for day in get_args(Weekday)]


def _number_or_none(value: str | int | None) -> int | None:
    return None if value is None or value == "" else int(value)


class PreferencesForm(EditForm):
    is_on = BooleanField("Send me a weekly digest")
    weekday = SelectField("Day", coerce=_number_or_none, validate_choice=False)
    hour = SelectField("Time", coerce=_number_or_none, validate_choice=False)
    zone = SelectField("Time zone", validate_choice=False)

    def offer_choices(self) -> None:
        team = team_schedule()
        hours = [(hour, f"{hour:02}:00") for hour in range(24)]
        zones = [(zone, zone.replace("_", " ")) for zone in subscriptions.time_zones()]
        for field, default, choices in (
            (self.weekday, _DAYS[team.weekday], list(enumerate(_DAYS))),
            (self.hour, f"{team.at:%H:%M}", hours),
            (self.zone, team.zone.key, zones),
        ):
            field.choices = [SelectChoice("", f"The team's ({default})")] + [
                SelectChoice(str(value), label) for value, label in choices
            ]


class SubscriberForm(FlaskForm):
    address = EmailField(
        "Mail address", description="A person or a mailing list that has asked for it."
    )


@blueprint.get("")
def preview() -> ResponseReturnValue:
    reader = _reader()
    return render_template(
        "notifications/digests/preview.html",
        reader=reader,
        of=reader.id if reader else _SUMMARY,
        letter=_letter(reader),
        members=sorted(active_members(), key=lambda member: member.name.casefold()),
        outlook=_outlook(reader) if reader else "",
    )


@blueprint.get("/html")
def html() -> ResponseReturnValue:
    letter = _letter(_reader())
    return framed_mail(letter.html if letter else "There is nothing to say.")


@blueprint.get("/preferences")
def preferences() -> ResponseReturnValue:
    return _preferences_page(_stored_preferences())


@blueprint.post("/preferences")
def save_preferences() -> ResponseReturnValue:
    form = PreferencesForm()
    if not form.validate():
        return _preferences_page(form), 422
    try:
        with form.editing(_stored_preferences):
            subscriptions.set_preferences(
                current_member(),
                is_on=form.is_on.data,
                weekday=form.weekday.data,
                hour=form.hour.data,
                zone=form.zone.data or None,
            )
    except InputError as error:
        show_error(form, error)
        return _preferences_page(form), status_of(error)
    flash("Your preferences are saved.")
    return redirect(url_for(".preferences"))


@blueprint.get("/subscribers")
def subscribers() -> ResponseReturnValue:
    forbid_unless(Role.ADMIN)
    return _subscribers_page(SubscriberForm())


@blueprint.post("/subscribers")
def add_subscriber() -> ResponseReturnValue:
    forbid_unless(Role.ADMIN)
    form = SubscriberForm()
    try:
        added = subscriptions.add_subscriber(current_member(), form.address.data or "")
    except InputError as error:
        show_error(form, error)
        return _subscribers_page(form), 422
    flash(f"{added.address} gets the next team summary.")
    return redirect(url_for(".subscribers"))


@blueprint.post("/subscribers/<int:subscription_id>/remove")
def remove_subscriber(subscription_id: int) -> ResponseReturnValue:
    forbid_unless(Role.ADMIN)
    try:
        # SQLite gives the number of a removed one to the next.
        with unchanged("the list", lambda: _address_of(subscription_id)):
            address = subscriptions.remove_subscriber(current_member(), subscription_id)
        flash(f"{address} is removed.")
    except InputError as error:
        flash(str(error), "error")
    return redirect(url_for(".subscribers"))


def _address_of(subscription_id: int) -> str | None:
    return {each.id: each.address for each in subscriptions.subscribers()}.get(subscription_id)


def _reader() -> Member | None:
    """Whose digest the address asks for; None for the team summary."""
    own = current_member()
    wanted = request.args.get("of", str(own.id))
    if wanted == str(own.id):
        return own
    forbid_unless(Role.ADMIN)
    if wanted == _SUMMARY:
        return None
    found = next((member for member in active_members() if str(member.id) == wanted), None)
    return found or abort(404, "There is no such member.")


def _letter(reader: Member | None) -> EmailContent | None:
    return digest_for(reader) if reader else team_summary()


def _outlook(member: Member) -> str:
    subscription = subscriptions.subscription_of(member)
    if not subscription.is_on:
        return "This digest is turned off."
    if member.id in away_today():
        return "No digest goes out during an absence; its news waits for the return."
    schedule = subscription.schedule
    due = schedule.next_time(
        clock.now(), since=subscription.since, last_week=subscription.last_week
    ).astimezone(schedule.zone)
    return f"The next is due on {due:%A}, {due.day} {due:%b} at {due:%H:%M %Z}."


def _stored_preferences() -> PreferencesForm:
    form = PreferencesForm(formdata=None, obj=subscriptions.subscription_of(current_member()))
    form.offer_choices()
    return form


def _preferences_page(form: PreferencesForm) -> str:
    form.offer_choices()
    outlook = _outlook(current_member())
    return render_template("notifications/digests/preferences.html", form=form, outlook=outlook)


def _subscribers_page(form: SubscriberForm) -> str:
    listed = subscriptions.subscribers()
    return render_template("notifications/digests/subscribers.html", form=form, subscribers=listed)
