"""The team's figures and each profiler's own, as pages and files. The address holds the filter."""

from collections.abc import Callable
from typing import TypeVar

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue
from wtforms import DateField, Form, SelectChoice, SelectField, StringField

from triage.core.web.downloads import csv_download
from triage.core.web.forms import show_error
from triage.insights.figures.figure import Figure, format_cell
from triage.insights.overview import Overview, overview
from triage.insights.people import Growth, GrowthFilter, growth_of
from triage.insights.report import render_report
from triage.insights.selection import InsightsFilter, Period, TimeFilter
from triage.lib.errors import InputError
from triage.people.accounts.access import current_member
from triage.people.pool.terms import all_iterations
from triage.trackers.bugzilla.catalog import active_components

blueprint = Blueprint("insights", __name__, url_prefix="/insights")
blueprint.add_app_template_filter(format_cell, "cell")

F = TypeVar("F", bound=TimeFilter)


class SelectionForm(Form):
    iteration = SelectField("Iteration")
    since = DateField("From")
    until = DateField("To")
    component = StringField("Component")


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page("insights/index.html", InsightsFilter, overview, components=active_components())


@blueprint.get("/<key>.csv")
def export(key: str) -> ResponseReturnValue:
    try:
        return _csv("insights", key, overview(InsightsFilter.parse(request.args)).figures)
    except InputError:
        return index()


@blueprint.get("/report.md")
def report() -> ResponseReturnValue:
    try:
        figures = overview(InsightsFilter.parse(request.args))
    except InputError:
        return index()
    headers = {
        "Content-Disposition": f"attachment; filename=report-{figures.selection.span.last}.md"
    }
    return Response(render_report(figures), headers=headers, mimetype="text/markdown")


@blueprint.get("/me")
def growth() -> ResponseReturnValue:
    return _page("insights/growth.html", GrowthFilter, _own_growth)


@blueprint.get("/me/<key>.csv")
def export_growth(key: str) -> ResponseReturnValue:
    try:
        return _csv("my", key, _own_growth(GrowthFilter.parse(request.args)).figures)
    except InputError:
        return growth()


def _own_growth(wanted: GrowthFilter) -> Growth:
    return growth_of(current_member(), wanted)


def _page(
    template: str, kind: type[F], compute: Callable[[F], Overview | Growth], **context: object
) -> ResponseReturnValue:
    form, wanted, result = SelectionForm(request.args), kind(), None
    try:
        wanted = kind.parse(request.args)
        result = compute(wanted)
    except InputError as error:
        show_error(form, error)
    form.iteration.choices = [
        SelectChoice("", "Any"),
        *(SelectChoice(str(iteration.id), iteration.name) for iteration in all_iterations()),
    ]
    html = render_template(
        template, form=form, wanted=wanted, result=result, periods=list(Period), **context
    )
    return html, 200 if result else 422


def _csv(prefix: str, key: str, figures: list[Figure]) -> Response:
    figure = next((f for f in figures if f.key == key), None) or abort(
        404, "There is no such figure."
    )
    return csv_download(f"{prefix}-{key}", list(figure.columns), figure.rows)
