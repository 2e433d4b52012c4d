"""The alerts, and a triager's decision on each."""

from collections.abc import Callable, Sequence
from functools import partial

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import IntegerField, StringField
from wtforms.validators import Optional
from wtforms.widgets import HiddenInput

from triage.benchmarks.alerts import decisions, queries
from triage.benchmarks.alerts.bug_text import details_allowed_by, draft_alert_bug
from triage.benchmarks.alerts.models import Alert, AlertState
from triage.benchmarks.alerts.queries import Shelf, alerts_of_bug
from triage.benchmarks.history.charts import charted_changes
from triage.cases.queries import find_case
from triage.cases.sync.filing.actions import can_cancel_filing
from triage.cases.sync.filing.preview import BugText, preview_bug
from triage.core.web.access import forbid_unless
from triage.core.web.forms import show_error
from triage.core.web.paging import paginate
from triage.lib.errors import InputError
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Member, Role
from triage.trackers.bugzilla.catalog import active_components
from triage.trackers.bugzilla.values import Component

blueprint = Blueprint("alerts", __name__, url_prefix="/alerts")

_CHARTS = 4


class DecisionForm(FlaskForm):
    seen = IntegerField(widget=HiddenInput(), validators=[Optional()])


class ConfirmForm(DecisionForm):
    component = StringField("Component")
    note = StringField("Note for the profiler")
    # "neutral" or "details". It is offered only where the bug is neutral by default.
    text = StringField()


class DismissForm(DecisionForm):
    note = StringField("Why it needs no bug")


class LinkForm(DecisionForm):
    bug = StringField("Bug", description="Its number or address. Nothing is written to it.")


def alert_or_404(alert_id: int) -> Alert:
    return queries.find_alert(alert_id) or abort(404, f"There is no alert {alert_id}.")


@blueprint.before_request
def triagers_decide() -> None:
    if request.method == "POST":
        forbid_unless(Role.TRIAGER)


@blueprint.get("")
def index() -> ResponseReturnValue:
    shelf = request.args.get("shelf", Shelf.OPEN, type=Shelf)
    page = paginate(queries.select_alerts(shelf), per_page=50)
    return render_template("benchmarks/alerts/index.html", shelf=shelf, page=page)


@blueprint.get("/<int:alert_id>")
def detail(alert_id: int) -> ResponseReturnValue:
    return _page(alert_or_404(alert_id))


@blueprint.post("/<int:alert_id>/confirmation")
def confirm(alert_id: int) -> ResponseReturnValue:
    form = ConfirmForm()
    component, note = form.component.data or "", form.note.data or ""
    action = partial(
        decisions.confirm,
        component=component,
        note=note,
        seen=form.seen.data,
        include_details=form.text.data == "details" if form.text.data else None,
    )
    return _decide(alert_id, form, action)


@blueprint.post("/<int:alert_id>/dismissal")
def dismiss(alert_id: int) -> ResponseReturnValue:
    form = DismissForm()
    action = partial(decisions.dismiss, note=form.note.data or "", seen=form.seen.data)
    return _decide(alert_id, form, action)


@blueprint.post("/<int:alert_id>/link")
def link(alert_id: int) -> ResponseReturnValue:
    form = LinkForm()
    action = partial(decisions.link, bug=form.bug.data or "", seen=form.seen.data)
    return _decide(alert_id, form, action)


@blueprint.post("/<int:alert_id>/reopening")
def reopen(alert_id: int) -> ResponseReturnValue:
    return _decide(alert_id, FlaskForm(), decisions.reopen)


def _decide(
    alert_id: int, form: FlaskForm, action: Callable[[int, Member], object]
) -> ResponseReturnValue:
    alert = alert_or_404(alert_id)
    try:
        action(alert_id, current_member())
    except InputError as error:
        if error.field:
            show_error(form, error)
            return _page(alert, form), 422
        flash(str(error), "error")
        return _page(alert, form), 422  # With what was typed.
    return redirect(url_for(".detail", alert_id=alert_id))


def _page(alert: Alert, posted: FlaskForm | None = None) -> str:
    forms: dict[str, DecisionForm] = {
        "confirm_form": ConfirmForm(formdata=None, component=decisions.default_component(alert)),
        "dismiss_form": DismissForm(formdata=None),
        "link_form": LinkForm(formdata=None, bug=alert.follows and alert.follows.bug_id),
    }
    if isinstance(posted, DecisionForm):
        forms |= {name: posted for name, form in forms.items() if type(form) is type(posted)}
    for form in forms.values():
        form.seen.data, form.seen.raw_data = alert.revision, None
    case = find_case(alert.bug_id) if alert.bug_id else None
    return render_template(
        "benchmarks/alerts/detail.html",
        alert=alert,
        case=case if case and case.bug else None,
        page=paginate(queries.select_changes(alert), per_page=50),
        charted=charted_changes(alert, _CHARTS),
        may_reopen=alert.filing is None or can_cancel_filing(alert.filing),
        components=active_components(),
        follow_ups=queries.follow_up_alerts(alert),
        bug_texts=_bug_texts(alert),
        posted=posted,
        **forms,
    )


def _bug_texts(alert: Alert) -> dict[str, BugText]:
    """What confirming would file, by the choices that the triager has."""
    member = current_member()
    if not (alert.state is AlertState.NEW and alert.suspects and member.has_role(Role.TRIAGER)):
        return {}
    choices = ["details"] if details_allowed_by(alert.project) else ["neutral", "details"]
    anywhere = Component("", "")  # The text does not name it.
    return {
        each: preview_bug(draft_alert_bug(alert, anywhere, member, "", each == "details"))
        for each in choices
    }


@blueprint.app_template_global()
def alerts_with_charts(bug_id: int) -> list[tuple[Alert, Sequence[object]]]:
    return [(alert, charted_changes(alert, 1)) for alert in alerts_of_bug(bug_id)]
