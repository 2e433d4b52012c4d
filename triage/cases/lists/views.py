"""The page "All bugs" and its CSV export, filtered by the query string."""

from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from triage.cases import queries
from triage.cases.enums import IN_PROGRESS, State
from triage.cases.lists import search
from triage.cases.lists.forms import CaseFilterForm
from triage.cases.lists.search import CaseFilter
from triage.cases.models import Case
from triage.core.db import db
from triage.core.db.queries import CappedCount
from triage.core.paging import paginate
from triage.core.settings import current_settings
from triage.core.web.downloads import csv_download
from triage.core.web.form_errors import on_input_error
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role
from triage.trackers.bugzilla.settings import BugzillaSettings

_COLUMNS = (
    *("bug", "summary", "state", "product", "component", "profiler", "priority"),
    *("suggested_priority", "urgent", "tagged", "in_state_since", "due", "link"),
)


def index() -> ResponseReturnValue:
    state = request.args.get("state")
    if state and state not in (*State, "all"):
        abort(404, "There is no such state.")
    form = CaseFilterForm()
    parsed = form.read(CaseFilter)
    wanted = parsed or CaseFilter.parse({"state": state or ""})
    form.set_profiler_choices(search.known_profilers())
    with_hidden = current_member().has_role(Role.ADMIN)
    cases = search.list_matching(wanted, with_hidden=with_hidden)
    counts = search.count_by_state(wanted, with_hidden=with_hidden)
    tabs: dict[str | None, CappedCount] = {
        None: sum((counts[each] for each in IN_PROGRESS), CappedCount()),
        **{each: counts[each] for each in State},
        "all": sum(counts.values(), CappedCount()),
    }
    html = render_template(
        "cases/lists/index.html",
        form=form,
        wanted=wanted,
        page=paginate(cases, per_page=50, total=tabs[wanted.state]) if parsed else None,
        tabs=tabs,
        labels={each: each.label for each in State},
        writes=queries.undelivered_writes(),
    )
    return html, 200 if parsed else 422


def export() -> ResponseReturnValue:
    on_input_error(lambda _: index())
    wanted = CaseFilter.parse(request.args)
    cases = db.session.scalars(search.select_matching(wanted).execution_options(yield_per=1000))
    return csv_download("bugs", _COLUMNS, map(_row, cases))


def _row(case: Case) -> tuple[object, ...]:
    return (
        case.bug_id,
        case.bug and case.bug.summary,
        "preview" if case.is_preview else case.state,
        *(case.location or ("", "")),
        case.profiler and case.profiler.email,
        case.priority,
        case.suggested_priority,
        case.is_urgent,
        case.tagged_at,
        case.state_since,
        case.due_on,
        current_settings(BugzillaSettings).bug_link(case.bug_id),
    )
