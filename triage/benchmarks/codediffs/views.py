"""Pages that list a project's code diffs, and show one side by side."""

from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from triage.benchmarks.codediffs import store
from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.codediffs.side_by_side import DiffTable, full_side_by_side, side_by_side
from triage.benchmarks.models import Project
from triage.benchmarks.projects.access import readable_code_diffs, readable_project
from triage.core.db import db
from triage.core.paging import paginate
from triage.core.web.access import ask_to_sign_in, public
from triage.toolkit.codediff.examples import examples_by_function
from triage.toolkit.codediff.model import CODE_SIZE, PERF_SCORE, ChangedFunction, ListingExample

blueprint = Blueprint("codediffs", __name__, url_prefix="/projects/<name>/codediffs")

_PER_PAGE = 50


class _Row(NamedTuple):
    number: int
    function: ChangedFunction
    example: ListingExample | None
    columns: DiffTable | None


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
    diff = store.content_of(stored)
    examples = examples_by_function(diff)
    if "function" in request.args:
        return _render_function(stored, examples, request.args.get("function", 0, type=int))
    page = paginate(list(zip(diff.functions, examples, strict=True)), per_page=_PER_PAGE)
    rows = [
        _Row(number, function, example, _columns(example))
        for number, (function, example) in enumerate(page, page.first)
    ]
    return render_template(
        "benchmarks/codediffs/detail.html",
        stored=stored,
        pull=pull,
        diff=diff,
        page=page,
        metrics=[m for m in (CODE_SIZE, PERF_SCORE) if any(m in t.head for t in diff.totals)],
        rows=rows,
    )


def _columns(example: ListingExample | None) -> DiffTable | None:
    return side_by_side(example.base, example.head) if example else None


def _render_function(
    stored: StoredCodeDiff, examples: list[ListingExample | None], number: int
) -> str:
    if not 1 <= number <= len(examples) or not (example := examples[number - 1]):
        abort(404, "The code diff has no listing of such a function.")
    return render_template(
        "benchmarks/codediffs/function.html",
        stored=stored,
        example=example,
        columns=full_side_by_side(example.base, example.head),
        number=number,
        page_number=(number - 1) // _PER_PAGE + 1,
    )
