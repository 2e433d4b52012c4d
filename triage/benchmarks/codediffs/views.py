"""Pages that list a project's code diffs, and show one side by side."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from triage.benchmarks.codediffs import diff_page
from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.models import Project
from triage.benchmarks.projects.access import readable_code_diffs, readable_project
from triage.core.db import db
from triage.core.paging import paginate
from triage.core.web.access import ask_to_sign_in, public
from triage.toolkit.codediff.model import CODE_SIZE, PERF_SCORE

blueprint = Blueprint("codediffs", __name__, url_prefix="/projects/<name>/codediffs")


@blueprint.app_template_global()
def has_code_diffs(project: Project) -> bool:
    query = readable_code_diffs(project).with_only_columns(StoredCodeDiff.id).order_by(None)
    return db.session.scalar(query.limit(1)) is not None


@blueprint.get("")
@public
def index(name: str) -> ResponseReturnValue:
    project = readable_project(name)
    page = paginate(readable_code_diffs(project), per_page=50)
    return render_template("benchmarks/codediffs/index.html", project=project, page=page)


@blueprint.get("/<int:diff_id>")
@public
def detail(name: str, diff_id: int) -> ResponseReturnValue:
    stored = db.session.scalar(readable_code_diffs(readable_project(name)).filter_by(id=diff_id))
    if not (stored or current_user.is_authenticated):
        ask_to_sign_in()
    return render_code_diff(stored or abort(404, "There is no such code diff."))


def render_code_diff(stored: StoredCodeDiff, pull: object = None) -> str:
    """Render one page of the changed functions or, with `?function=N`, that function in full."""
    if "function" in request.args:
        return _render_function(stored, request.args.get("function", 0, type=int))
    diff, count, rows = diff_page.page_of(stored, request.args.get("page", 1, type=int))
    return render_template(
        "benchmarks/codediffs/detail.html",
        stored=stored,
        pull=pull,
        diff=diff,
        page=paginate(range(count), per_page=diff_page.PER_PAGE),
        metrics=[m for m in (CODE_SIZE, PERF_SCORE) if any(m in t.head for t in diff.totals)],
        rows=rows,
    )


def _render_function(stored: StoredCodeDiff, number: int) -> str:
    if (row := diff_page.function_of(stored, number)) is None:
        abort(404, "The code diff has no listing of such a function.")
    return render_template(
        "benchmarks/codediffs/function.html",
        stored=stored,
        example=row.example,
        columns=row.columns,
        number=number,
        page_number=(number - 1) // diff_page.PER_PAGE + 1,
    )
