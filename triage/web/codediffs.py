"""A project's code diffs, and one of them side by side."""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue
from flask_login import current_user

from triage.codediff import store
from triage.codediff.model import CODE_SIZE, PERF_SCORE
from triage.codediff.side_by_side import side_by_side
from triage.codediff.tables import StoredCodeDiff
from triage.db import db
from triage.pulls.models import PullRequest
from triage.reports.history.models import Project
from triage.web.access import ask_to_sign_in, public
from triage.web.paging import Listed, paginate
from triage.web.project_access import readable_code_diffs, readable_project

blueprint = Blueprint("codediffs", __name__, url_prefix="/projects/<name>/codediffs")

_MOST_EXAMPLES = 30


@blueprint.app_template_global()
def has_code_diffs(project: Project) -> bool:
    query = readable_code_diffs(project).with_only_columns(StoredCodeDiff.id).order_by(None)
    return db.session.scalar(query.limit(1)) is not None


@blueprint.get("")
@public
def index(name: str) -> ResponseReturnValue:
    project = readable_project(name)
    page = paginate(readable_code_diffs(project), per_page=50)
    return render_template("codediffs/index.html", project=project, page=page)


@blueprint.get("/<int:diff_id>")
@public
def detail(name: str, diff_id: int) -> ResponseReturnValue:
    stored = db.session.scalar(readable_code_diffs(readable_project(name)).filter_by(id=diff_id))
    if not (stored or current_user.is_authenticated):
        ask_to_sign_in()
    return render_code_diff(stored or abort(404, "There is no such code diff."))


def render_code_diff(stored: StoredCodeDiff, pull: PullRequest | None = None) -> str:
    diff = store.content_of(stored)
    page = paginate(Listed(diff.functions), per_page=50)
    examples = diff.examples[:_MOST_EXAMPLES] if page.page == 1 else []
    return render_template(
        "codediffs/detail.html",
        stored=stored,
        pull=pull,
        diff=diff,
        page=page,
        metrics=[m for m in (CODE_SIZE, PERF_SCORE) if any(m in t.head for t in diff.totals)],
        examples=[(each, side_by_side(each.base, each.head)) for each in examples],
    )
