"""The intake's second list: old performance bugs that nobody has tagged."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.cases.enums import Source, State
from triage.cases.lingering import actions
from triage.cases.lingering.actions import count_lingering
from triage.cases.queries import state_counts
from triage.cases.review.undo_views import flash_with_button, flash_with_undo
from triage.core.dates import day
from triage.core.web.access import forbid_unless
from triage.core.web.paging import paginate
from triage.core.web.templating import add_template_globals
from triage.lib.errors import InputError
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role

blueprint = Blueprint("lingering", __name__, url_prefix="/lingering")
add_template_globals(blueprint, count_lingering=count_lingering)


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _render({})


@blueprint.post("/<int:bug_id>")
def decide(bug_id: int) -> ResponseReturnValue:
    forbid_unless(Role.TRIAGER)
    reason = request.form.get("reason", "")
    try:
        _give_verdict(bug_id, request.values.get("verdict", ""), reason)
    except InputError as error:
        flash(str(error), "error")
        return _render({bug_id: reason}), 422
    page, put_off = request.args.get("page"), request.args.get("put_off")
    return redirect(url_for(".index", page=page, put_off=put_off))


def _give_verdict(bug_id: int, verdict: str, reason: str) -> None:
    member = current_member()
    match verdict:
        case "not-now" | "bring-back":
            until = actions.put_off(bug_id, member, wanted=verdict == "not-now").put_off_until
            if until:
                back = url_for(".decide", bug_id=bug_id, verdict="bring-back")
                flash_with_button(f"Bug {bug_id} is put off until {day(until)}.", back)
            else:
                flash(f"Bug {bug_id} is listed again.")
            return
        case "analysis":
            case = actions.request_analysis(bug_id, member, Source.WEB)
        case "decline":
            case = actions.decline(bug_id, member, Source.WEB, reason=reason)
        case _:
            case = actions.rate(bug_id, member, Source.WEB, priority=verdict)
    rating = f" as {case.priority}" if case.priority else ""
    flash_with_undo(f"Bug {bug_id} is {case.state.label}{rating}.", [case])


def _render(typed_reasons: dict[int, str]) -> str:
    put_off = bool(request.args.get("put_off"))
    return render_template(
        "cases/lingering/index.html",
        page=paginate(actions.select_lingering(put_off=put_off), per_page=25),
        put_off=put_off,
        nominated=state_counts(State.NOMINATED).total(),
        status=actions.search_status(),
        typed_reasons=typed_reasons,
    )
