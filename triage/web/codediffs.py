"""A project's code diffs, and one of them side by side."""

from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from triage.codediff import store
from triage.codediff.examples import examples_by_function
from triage.codediff.model import CODE_SIZE, PERF_SCORE, ChangedFunction, Example
from triage.codediff.side_by_side import Columns, in_full, side_by_side
from triage.codediff.tables import StoredCodeDiff
from triage.db import db
from triage.pulls.models import PullRequest
from triage.web.access import public
from triage.web.paging import Listed, paginate
from triage.web.project_access import readable_project

blueprint = Blueprint("codediffs", __name__, url_prefix="/projects/<name>/codediffs")
blueprint.add_app_template_global(store.has_code_diffs)

_PER_PAGE = 50


class _Row(NamedTuple):
    number: int
    function: ChangedFunction
    example: Example | None
    columns: Columns | None


@blueprint.get("")
@public
def index(name: str) -> ResponseReturnValue:
    project = readable_project(name)
    page = paginate(store.select_code_diffs(project), per_page=50)
    return render_template("codediffs/index.html", project=project, page=page)


@blueprint.get("/<int:diff_id>")
@public
def detail(name: str, diff_id: int) -> ResponseReturnValue:
    query = store.select_code_diffs(readable_project(name)).filter_by(id=diff_id)
    return render_code_diff(db.session.scalar(query) or abort(404, "There is no such code diff."))


def render_code_diff(stored: StoredCodeDiff, pull: PullRequest | None = None) -> str:
    """One page of its functions, or with `function` in the address that one in full."""
    diff = store.content_of(stored)
    examples = examples_by_function(diff)
    if "function" in request.args:
        return _render_function(stored, examples, request.args.get("function", 0, type=int))
    page = paginate(Listed(list(zip(diff.functions, examples, strict=True))), per_page=_PER_PAGE)
    rows = [
        _Row(number, function, example, _columns(example))
        for number, (function, example) in enumerate(page, page.first)
    ]
    return render_template(
        "codediffs/detail.html",
        stored=stored,
        pull=pull,
        diff=diff,
        page=page,
        metrics=[m for m in (CODE_SIZE, PERF_SCORE) if any(m in t.head for t in diff.totals)],
        rows=rows,
    )


def _columns(example: Example | None) -> Columns | None:
    return side_by_side(example.base, example.head) if example else None


def _render_function(stored: StoredCodeDiff, examples: list[Example | None], number: int) -> str:
    if not 1 <= number <= len(examples) or not (example := examples[number - 1]):
        abort(404, "The code diff has no listing of such a function.")
    return render_template(
        "codediffs/function.html",
        stored=stored,
        example=example,
        columns=in_full(example.base, example.head),
        number=number,
        page_number=(number - 1) // _PER_PAGE + 1,
    )
