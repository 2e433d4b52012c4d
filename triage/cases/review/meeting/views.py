"""The meeting: its agenda, one bug to a screen, and the minutes."""

from collections.abc import Callable

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.cases import queries
from triage.cases.bug_page import EVIDENCE, decision_forms
from triage.cases.enums import Source, State
from triage.cases.follow_up.overdue import unanswered_questions
from triage.cases.review.forms import ApprovalForm, DecisionForm, SendBackForm
from triage.cases.review.meeting import actions
from triage.cases.review.meeting.actions import Agenda, AgendaOutlineRow
from triage.cases.review.meeting.minutes import load_minutes, minutes_markdown, to_markdown
from triage.cases.review.meeting.models import Meeting
from triage.cases.review.undo import undoable_in_meeting
from triage.core.db import db
from triage.core.web.access import forbid_unless
from triage.core.web.paging import paginate
from triage.lib.errors import InputError
from triage.lib.text import MAX_ID
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role

blueprint = Blueprint("meeting", __name__, url_prefix="/meeting")

FROM_MEETING = "meeting"
_PER_PAGE = 50


@blueprint.get("")
def overview() -> ResponseReturnValue:
    meeting = actions.current_meeting()
    lines = _outline(meeting)
    awaiting = queries.state_counts(State.ANALYZED).total()
    returned = queries.count_returned()
    return render_template(
        "cases/review/meeting/overview.html",
        meeting=meeting,
        lines=lines,
        page=paginate(Agenda(meeting), per_page=_PER_PAGE) if meeting else None,
        unanswered=unanswered_questions(),
        first=actions.next_open(lines, 0),
        unlisted=awaiting - sum(line.is_analyzed for line in lines),
        unlisted_returned=returned - sum(line.is_returned for line in lines),
        undoable=undoable_in_meeting(meeting, current_member()) if meeting else None,
        past=actions.past_meetings(limit=12),
    )


@blueprint.post("/start")
def start() -> ResponseReturnValue:
    return _act(lambda: actions.start_meeting(current_member()), lambda: after_item(None))


@blueprint.get("/bugs/<int:bug_id>")
def item(bug_id: int) -> ResponseReturnValue:
    return render_item(bug_id) or redirect(url_for(".overview"))


@blueprint.post("/bugs/<int:bug_id>/deferral")
def defer(bug_id: int) -> ResponseReturnValue:
    forbid_unless(Role.TRIAGER)
    deferred, seen = not request.form.get("take_up"), DecisionForm().seen.data
    try:
        actions.defer(bug_id, current_member(), Source.WEB, deferred=deferred, seen=seen)
    except InputError as error:
        flash(str(error), "error")
        return redirect(url_for(".item", bug_id=bug_id))
    flash(f"Bug {bug_id} is {'deferred' if deferred else 'taken up again'}.")
    return redirect(after_item(bug_id) if deferred else url_for(".item", bug_id=bug_id))


@blueprint.post("/end")
def end() -> ResponseReturnValue:
    return _act(
        lambda: actions.end_meeting(current_member()),
        lambda: url_for(".minutes", meeting_id=actions.past_meetings(limit=1)[0].id),
    )


@blueprint.get("/<int:meeting_id>/minutes")
def minutes(meeting_id: int) -> ResponseReturnValue:
    meeting = meeting_or_404(meeting_id)
    read = load_minutes(meeting)
    return render_template(
        "cases/review/meeting/minutes.html", meeting=meeting, minutes=read, text=to_markdown(read)
    )


@blueprint.get("/<int:meeting_id>/minutes.md")
def minutes_file(meeting_id: int) -> ResponseReturnValue:
    headers = {"Content-Disposition": f"attachment; filename=minutes-{meeting_id}.md"}
    return Response(
        minutes_markdown(meeting_or_404(meeting_id)), headers=headers, mimetype="text/markdown"
    )


def render_item(bug_id: int, refused: DecisionForm | None = None) -> str | None:
    """None if the bug is not on a running meeting's agenda."""
    meeting = actions.current_meeting()
    lines = _outline(meeting)
    position = _position_of(bug_id, lines)
    if not (meeting and position):
        return None
    [point] = actions.agenda_entries(meeting, range(position, position + 1))
    case, forms = point.case, None
    if case.awaits_decision and current_member().has_role(Role.TRIAGER):
        approval, send_back = decision_forms(case, FROM_MEETING)
        forms = (
            refused if isinstance(refused, ApprovalForm) else approval,
            refused if isinstance(refused, SendBackForm) else send_back,
        )
    if refused:
        refused.seen.data, refused.seen.raw_data = case.revision, None
    return render_template(
        "cases/review/meeting/item.html",
        point=point,
        evidence=EVIDENCE.get()(case),
        lines=lines,
        agenda_page=(position - 1) // _PER_PAGE + 1,
        forms=forms,
        overtaken_form=None if forms else refused,
        undoable=undoable_in_meeting(meeting, current_member(), shown=bug_id),
        send_backs=queries.send_backs([case]).get(bug_id, []),
        change=queries.changes_since_analysis([case]).get(bug_id),
    )


def after_item(bug_id: int | None) -> str:
    """The address of the next item that is still open, or of the agenda."""
    lines = _outline(actions.current_meeting())
    line = actions.next_open(lines, _position_of(bug_id, lines))
    return url_for("meeting.item", bug_id=line.bug_id) if line else url_for("meeting.overview")


def _outline(meeting: Meeting | None) -> list[AgendaOutlineRow]:
    return actions.agenda_outline(meeting) if meeting else []


def _position_of(bug_id: int | None, lines: list[AgendaOutlineRow]) -> int:
    """0 if it is not on the agenda."""
    return next((line.position for line in lines if line.bug_id == bug_id), 0)


def meeting_or_404(meeting_id: int) -> Meeting:
    return (db.session.get(Meeting, meeting_id) if meeting_id <= MAX_ID else None) or abort(404)


def _act(action: Callable[[], object], onward: Callable[[], str]) -> ResponseReturnValue:
    forbid_unless(Role.TRIAGER)
    try:
        action()
    except InputError as error:
        flash(str(error), "error")
        return redirect(url_for(".overview"))
    return redirect(onward())
