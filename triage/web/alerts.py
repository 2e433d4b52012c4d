"""The alerts, and a triager's decision on each."""

from collections.abc import Callable

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import StringField

from triage.accounts.models import Role
from triage.cases.filings import may_call_off
from triage.cases.queries import find_case
from triage.errors import InputError
from triage.reports.alerts import decisions, queries
from triage.reports.alerts.models import Alert
from triage.reports.alerts.queries import Shelf
from triage.tracker.catalog import active_components
from triage.web.access import current_member, forbid_unless
from triage.web.forms import show_error
from triage.web.history_charts import charted_changes
from triage.web.paging import paginate

blueprint = Blueprint("alerts", __name__, url_prefix="/alerts")

_CHARTS = 4


class ConfirmForm(FlaskForm):
    component = StringField("Component")
    note = StringField("Note for the profiler")


class DismissForm(FlaskForm):
    note = StringField("Why it needs no bug")


class LinkForm(FlaskForm):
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
    return render_template("alerts/index.html", shelf=shelf, page=page)


@blueprint.get("/<int:alert_id>")
def detail(alert_id: int) -> ResponseReturnValue:
    return _page(alert_or_404(alert_id))


@blueprint.post("/<int:alert_id>/confirmation")
def confirm(alert_id: int) -> ResponseReturnValue:
    form = ConfirmForm()
    typed = {"component": form.component.data or "", "note": form.note.data or ""}
    return _decide(alert_id, form, lambda: decisions.confirm(alert_id, current_member(), **typed))


@blueprint.post("/<int:alert_id>/dismissal")
def dismiss(alert_id: int) -> ResponseReturnValue:
    form = DismissForm()
    note = form.note.data or ""
    return _decide(alert_id, form, lambda: decisions.dismiss(alert_id, current_member(), note=note))


@blueprint.post("/<int:alert_id>/link")
def link(alert_id: int) -> ResponseReturnValue:
    form = LinkForm()
    bug = form.bug.data or ""
    return _decide(alert_id, form, lambda: decisions.link(alert_id, current_member(), bug=bug))


@blueprint.post("/<int:alert_id>/reopening")
def reopen(alert_id: int) -> ResponseReturnValue:
    return _decide(alert_id, FlaskForm(), lambda: decisions.reopen(alert_id, current_member()))


def _decide(alert_id: int, form: FlaskForm, action: Callable[[], Alert]) -> ResponseReturnValue:
    alert = alert_or_404(alert_id)
    try:
        action()
    except InputError as error:
        if error.field:
            show_error(form, error)
            return _page(alert, form), 422
        flash(str(error), "error")
        return _page(alert, form), 422  # With what was typed.
    return redirect(url_for(".detail", alert_id=alert_id))


def _page(alert: Alert, posted: FlaskForm | None = None) -> str:
    forms = {
        "confirm_form": ConfirmForm(formdata=None, component=decisions.usual_component(alert)),
        "dismiss_form": DismissForm(formdata=None),
        "link_form": LinkForm(formdata=None),
    }
    case = find_case(alert.bug_id) if alert.bug_id else None
    return render_template(
        "alerts/detail.html",
        alert=alert,
        case=case if case and case.bug else None,
        page=paginate(queries.select_changes(alert), per_page=50),
        charted=charted_changes(alert, _CHARTS),
        may_reopen=alert.filing is None or may_call_off(alert.filing),
        components=active_components(),
        **{name: posted if type(posted) is type(form) else form for name, form in forms.items()},
    )
