"""My queue, all bugs, and a bug's page with the profiler's and the coordinator's actions."""

from contextlib import suppress

from flask import (
    Blueprint,
    flash,
    get_template_attribute,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import OperationalError

from triage.cases import queries
from triage.cases.analysis import actions as analyses
from triage.cases.analysis import drafts
from triage.cases.analysis.attachments import attachment_kind, profile_links
from triage.cases.analysis.forms import AnalysisForm
from triage.cases.analysis.impact import scoring
from triage.cases.bug_page import case_or_404, render_bug_page
from triage.cases.enums import Source, State
from triage.cases.forms import ReassignForm
from triage.cases.lists import views
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.delivery.write_preview import preview_action
from triage.cases.sync.lost_writes import lost_writes_of
from triage.cases.workload import backlog
from triage.cases.writes import intent_of
from triage.core.db import transaction
from triage.core.web.access import forbid_unless
from triage.core.web.forms import show_error, status_of
from triage.core.web.submissions.repeats import repeatable
from triage.core.web.templating import add_template_globals
from triage.lib.errors import InputError, StaleError
from triage.lib.text import printable
from triage.people.accounts.access import current_member
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role

blueprint = Blueprint("bugs", __name__)
blueprint.add_app_template_filter(lambda priority: current_scheme().rank(priority), "rank")
add_template_globals(
    blueprint,
    attachment_kind=attachment_kind,
    intent_of=intent_of,
    lost_writes_of=lost_writes_of,
    priority_for=scoring.priority_for,
    profile_links=profile_links,
    scheme=current_scheme,
    unknown_keywords=scoring.unknown_keywords,
)
blueprint.add_url_rule("/bugs", view_func=views.index)
blueprint.add_url_rule("/bugs.csv", view_func=views.export)


@blueprint.get("/")
def home() -> ResponseReturnValue:
    member = current_member()
    queue = queries.queue_of(member)
    if not (queue or member.has_role(Role.PROFILER)):
        return redirect(url_for("review.agenda" if member.has_role(Role.TRIAGER) else ".index"))
    asking = queries.queue_of(member, State.ASKING)
    return render_template(
        "cases/queue.html",
        queue=queue,
        asking=asking,
        analyzed=queries.queue_of(member, State.ANALYZED),
        waiting=queries.free_to_take(member, limit=3),
        reasons=queries.assignment_reasons(queue[:1]),
        news=drafts.unread_activity(member, queue + asking),
        drafted=drafts.drafted_bugs(member),
        send_backs=queries.send_backs(queue),
        writes=queries.undelivered_writes(),
    )


@blueprint.get("/bugs/<int:bug_id>")
def detail(bug_id: int) -> ResponseReturnValue:
    case = case_or_404(bug_id)
    page = render_bug_page(case)
    if case.profiler == current_member():
        with suppress(OperationalError):  # On a full disk, the page can still be read.
            drafts.mark_read(case, current_member())
    return page


@blueprint.post("/bugs/<int:bug_id>/analysis")
def analyze(bug_id: int) -> ResponseReturnValue:
    case, form = case_or_404(bug_id), AnalysisForm()
    try:
        with transaction():
            drafts.require_current_draft(bug_id, current_member(), form.draft, form.version.data)
            _analyze(bug_id, form)
    except InputError as error:
        if not _is_handed_in(case, form):
            if not error.field:  # The bug has moved on, and may have taken the form with it.
                with suppress(InputError):
                    _save_draft(bug_id, form)
            return _refuse(case, form, error)
    flash(f"Your analysis of bug {bug_id} is with the triage team.")
    return redirect(url_for(".detail", bug_id=bug_id))


@blueprint.post("/bugs/<int:bug_id>/analysis/preview")
@repeatable
def preview(bug_id: int) -> ResponseReturnValue:
    case, form = case_or_404(bug_id), AnalysisForm()
    try:
        _save_draft(bug_id, form)
        return render_bug_page(case, form, preview=preview_action(lambda: _analyze(bug_id, form)))
    except InputError as error:
        return _refuse(case, form, error)


@blueprint.post("/bugs/<int:bug_id>/analysis/draft")
def save_draft(bug_id: int) -> ResponseReturnValue:
    case, form = case_or_404(bug_id), AnalysisForm()
    form.component.data = request.form.get("hint", form.component.data)  # Its button, unscripted.
    try:
        _save_draft(bug_id, form)
    except InputError as error:
        return _refuse(case, form, error)
    if request.headers.get("X-Autosave"):
        return "", 204, {"X-Draft-Version": form.version.data or ""}
    flash("Your draft is saved. Only you can see it.")
    return redirect(url_for(".detail", bug_id=bug_id))


@blueprint.post("/bugs/<int:bug_id>/analysis/impact")
@repeatable
def score(bug_id: int) -> ResponseReturnValue:
    """What the answers in the form come to: alone for impact.js, or else in the whole page."""
    case, form = case_or_404(bug_id), AnalysisForm()
    if request.headers.get("X-Live-Score"):
        html = get_template_attribute("cases/analysis/impact/parts.html", "live_score")(form.impact)
        return {"html": html, "answers": form.impact.answers if form.impact.impact else None}
    try:
        _save_draft(bug_id, form)
    except InputError as error:
        return _refuse(case, form, error)
    return render_bug_page(case, form), 422 if form.impact.problem else 200


@blueprint.post("/bugs/<int:bug_id>/profiler")
def reassign(bug_id: int) -> ResponseReturnValue:
    forbid_unless(Role.ADMIN)
    case, form = case_or_404(bug_id), ReassignForm()
    try:
        to = require_member(form.to.data or "", field="to")
        reason, seen = form.reason.data or "", form.seen.data
        backlog.reassign(bug_id, current_member(), Source.WEB, to=to, reason=reason, seen=seen)
    except InputError as error:
        show_error(form, error)
        return render_bug_page(case, form), 422
    flash(f"Bug {bug_id} {'would go to' if case.is_preview else 'is with'} {to.name} now.")
    return redirect(url_for(".detail", bug_id=bug_id))


def _analyze(bug_id: int, form: AnalysisForm) -> Case:
    seen, basis = form.seen.data, form.profile_id
    return analyses.analyze(
        bug_id, current_member(), Source.WEB, **form.typed, seen=seen, profile_id=basis
    )


def _save_draft(bug_id: int, form: AnalysisForm) -> None:
    form.version.data = drafts.save_draft(bug_id, current_member(), form.draft, form.version.data)


def _refuse(case: Case, form: AnalysisForm, error: InputError) -> ResponseReturnValue:
    show_error(form, error)
    if is_stale := isinstance(error, StaleError):
        # The page shows the newer draft, so sending the form again is a choice to replace it.
        form.version.data = drafts.draft_version(case.bug_id, current_member())
    return render_bug_page(case, form, is_draft_newer=is_stale), status_of(error)


def _is_handed_in(case: Case, form: AnalysisForm) -> bool:
    """Whether this very analysis is there already, as when a second tab has sent it."""
    stored = case.analysis
    priority = form.priority.data or (stored and stored.impact_priority)
    typed = (printable(form.next_steps.data or "").strip(), priority)
    is_theirs = stored is not None and stored.author == current_member()
    is_same = stored is not None and (stored.next_steps, stored.priority) == typed
    return bool(stored and is_theirs and is_same and stored.impact == form.impact.impact)
