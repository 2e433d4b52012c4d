"""Pages that list a project's reports, show one report with its runs, and compare two."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from triage.benchmarks.history import metrics, points
from triage.benchmarks.models import Project, StoredReport
from triage.benchmarks.projects.access import readable_project, readable_report, readable_reports
from triage.benchmarks.uploads import contents, queries
from triage.benchmarks.uploads.charts import RunCharts, run_charts
from triage.benchmarks.uploads.queries import ReportComparison
from triage.core.db import db
from triage.core.paging import paginate
from triage.core.web.access import public
from triage.core.web.downloads import attachment, csv_download
from triage.core.web.form_errors import on_input_error
from triage.lib.errors import InputError
from triage.toolkit.reports.comparison.verdict_text import headline
from triage.toolkit.reports.identity import FailureIndex
from triage.toolkit.reports.log_charts import chart_run, iterations_of, matching_log_index
from triage.toolkit.reports.model import EventLog, EventType

blueprint = Blueprint("reports", __name__, url_prefix="/projects/<name>")
blueprint.add_app_template_global(metrics.metric_key)
blueprint.add_app_template_global(points.quartiles_of)

_MAX_CHOICES = 100
_COMPARE_BY = ("base", "head", "system", "base_report", "head_report")


class _Runs(NamedTuple):
    # The value and the label of each option.
    choices: list[tuple[str, str]]
    overlays: list[tuple[str, str]]
    charts: RunCharts


@blueprint.get("/reports")
@public
def index(name: str) -> ResponseReturnValue:
    project = readable_project(name)
    wanted = {key: text for key in ("system", "branch", "commit") if (text := _argument(key))}
    try:
        reports = queries.select_reports(project, readable_reports(project), **wanted)
        page, problem = paginate(reports, per_page=50), ""
    except InputError as error:
        page, problem = paginate(list[StoredReport](), per_page=1), str(error)
    return render_template(
        "benchmarks/uploads/index.html", project=project, page=page, wanted=wanted, problem=problem
    )


@blueprint.get("/reports/<int:report_id>")
@public
def detail(name: str, report_id: int) -> ResponseReturnValue:
    stored = readable_report(name, report_id)
    outline, earlier = contents.outline_of(stored), queries.report_before(stored)
    page = paginate(outline.results, per_page=100)
    return render_template(
        "benchmarks/uploads/detail.html",
        project=stored.project,
        stored=stored,
        outline=outline,
        earlier=earlier,
        failures=FailureIndex(outline.failures),
        page=page,
        metrics=metrics.metrics_of(stored.project_id, page.items),
        runs=_runs(stored, outline.events, earlier),
    )


@blueprint.get("/reports/<int:report_id>/file")
@public
def download(name: str, report_id: int) -> Response:
    return report_download(readable_report(name, report_id))


@blueprint.get("/reports/<int:report_id>/profiles/<int:number>")
@public
def download_profile(name: str, report_id: int, number: int) -> Response:
    profiles = contents.profiles_of(readable_report(name, report_id))
    if not 1 <= number <= len(profiles):
        abort(404, f"The report has no profile {number}.")
    return attachment(f"report-{report_id}-profile-{number}", profiles[number - 1].content)


@blueprint.get("/compare")
@public
def compare(name: str) -> ResponseReturnValue:
    project = readable_project(name)
    on_input_error(lambda error: (_comparison_page(project, None, str(error)), 422))
    return _comparison_page(project, _requested_comparison(project) if request.args else None)


def _comparison_page(project: Project, compared: ReportComparison | None, problem: str = "") -> str:
    page = paginate(compared.comparison.differences if compared else [], per_page=200)
    return render_template(
        "benchmarks/uploads/compare.html",
        project=project,
        compared=compared,
        headline=headline(compared.comparison) if compared else "",
        page=page,
        metrics=metrics.metrics_of(project.id, [each.head for each in page]),
        has_logs=compared and all(map(contents.has_logs, (compared.base[0], compared.head[0]))),
        problem=problem,
        arguments={key: text for key in _COMPARE_BY if (text := _argument(key))},
    )


@blueprint.get("/compare.csv")
@public
def export(name: str) -> Response:
    comparison = _requested_comparison(readable_project(name)).comparison
    header = ("benchmark", "metric", "unit", "base", "head", "percent", "effect", "verdict")
    rows: list[tuple[object, ...]] = [
        (each.benchmark, each.metric, *[None] * 5, f"{each.kind}: {each.reason}")
        for each in comparison.problems
    ]
    for each in comparison.differences:
        figures = each.base.value, each.head.value, each.percent, each.effect, each.verdict
        rows.append((each.head.benchmark, each.head.metric, each.head.unit, *figures))
    rows += (
        (each.benchmark, each.metric, each.unit, each.value, *[None] * 3, "gone")
        for each in comparison.removed
    )
    return csv_download("comparison", header, rows)


def report_download(stored: StoredReport) -> Response:
    content = msgspec.json.encode(contents.load_report(stored))
    return attachment(f"report-{stored.id}.json", content, "application/json")


def _argument(key: str) -> str:
    return request.args.get(key, "").strip()


def _requested_comparison(project: Project) -> ReportComparison:
    readable = readable_reports(project)
    if not (_argument("base_report") or _argument("head_report")):
        base_commit, head_commit, system = map(_argument, ("base", "head", "system"))
        return queries.compare_commits(project, base_commit, head_commit, system, readable)
    base, head = (request.args.get(key, type=int) for key in ("base_report", "head_report"))
    if base is None or head is None:
        raise InputError("Choose two reports: one for before, and one for after.")
    return queries.compare_reports(project, base, head, readable)


def _runs(
    stored: StoredReport, events: list[EventType], earlier: StoredReport | None
) -> _Runs | None:
    """Chart the log `?run=N`, counted from 1. `?over=` adds another (`run-N`) or a report's."""
    if not (logs := contents.logs_of(stored)):
        return None
    iterations = iterations_of(logs)
    labels = [f"{benchmark}, iteration {number}" for benchmark, number in iterations]
    index = _index_in(logs, _argument("run") or "1")
    runs, over = [(labels[index], chart_run(logs[index], events))], _argument("over")
    if over.startswith("run-"):
        second = _index_in(logs, over.removeprefix("run-"))
        runs.append((labels[second], chart_run(logs[second], events)))
    overlays = {str(each.id): each for each in _worth_overlaying(stored, earlier)}
    if over and len(runs) == 1:
        other = readable_report(stored.project.name, request.args.get("over", 0, type=int))
        theirs = contents.logs_of(other) or abort(404, f"Report {other.id} has no log.")
        events = [*contents.outline_of(other).events, *events]
        log = theirs[matching_log_index(theirs, iterations[index])]
        runs = [(_caption(stored), runs[0][1]), (_caption(other), chart_run(log, events))]
        overlays[over] = other
    choices = [(str(n), label) for n, label in enumerate(labels[:_MAX_CHOICES], start=1)]
    return _Runs(
        choices,
        [(value, _caption(each)) for value, each in overlays.items()]
        + [(f"run-{value}", label) for value, label in choices],
        run_charts(runs, events),
    )


def _index_in(logs: list[EventLog], number: str) -> int:
    if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= len(logs)):
        abort(404, "The report has no such run.")
    return int(number) - 1


def _worth_overlaying(stored: StoredReport, earlier: StoredReport | None) -> Iterator[StoredReport]:
    if earlier:
        yield earlier
    readable = readable_reports(stored.project)
    same_commit = queries.select_reports(stored.project, readable, commit=stored.commit.name)
    others = db.session.scalars(same_commit.limit(_MAX_CHOICES))
    yield from (each for each in others if each is not stored)


def _caption(stored: StoredReport) -> str:
    return f"{stored.commit.short_name} on {stored.system.name} (report {stored.id})"
