"""The pool's overview page: members, loads and component coverage. Mounts the other pool pages."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.cases.queries import profiler_loads
from triage.cases.sync.warnings import current_warnings
from triage.cases.workload.pool_admin import iteration_views, member_views, roster_views
from triage.core.web.access import abort_unless_role
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role
from triage.people.pool import views as absence_views
from triage.people.pool.coverage import delete_key_component
from triage.people.pool.planning import coverage_now_and_next
from triage.people.pool.snapshot import read_pool

WARNINGS_SHOWN = 20

blueprint = Blueprint("pool", __name__, url_prefix="/pool")
for pages in (absence_views, iteration_views, member_views, roster_views):
    blueprint.register_blueprint(pages.blueprint)


@blueprint.get("")
def index() -> ResponseReturnValue:
    pool = read_pool()
    return render_template(
        "cases/workload/pool_admin/index.html",
        pool=pool,
        loads=frozenset(profiler_loads().items()),
        coverage=tuple(coverage_now_and_next(pool)),
        warnings=current_warnings(pool, limit=WARNINGS_SHOWN),
    )


@blueprint.post("/components/remove")
def remove_component() -> ResponseReturnValue:
    abort_unless_role(Role.ADMIN)
    delete_key_component(current_member(), request.form.get("pattern", ""))
    flash("The component is removed, unless the settings or a member's term name it.")
    return redirect(url_for(".index"))
