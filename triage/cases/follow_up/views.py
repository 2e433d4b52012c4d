"""The approved bugs, followed until they are resolved."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from triage.cases.follow_up import aftermath
from triage.cases.follow_up.aftermath import Fate
from triage.core.db.counting import Count
from triage.core.web.paging import paginate

blueprint = Blueprint("aftermath", __name__)


@blueprint.get("/approved")
def index() -> ResponseReturnValue:
    wanted = request.args.get("fate") or None
    if wanted not in (None, *Fate):
        abort(404, "There is no such list of approved bugs.")
    fate = Fate(wanted) if wanted else None
    counts = aftermath.fate_counts()
    total = sum(counts.values(), Count())
    page = paginate(
        aftermath.list_followed(fate), per_page=50, total=counts[fate] if fate else total
    )
    return render_template(
        "cases/follow_up/index.html",
        page=page,
        fate=fate,
        counts=counts,
        total=total,
        courses=aftermath.courses_of(page.items),
    )
