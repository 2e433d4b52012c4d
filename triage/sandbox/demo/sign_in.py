"""Signs in as any member with one click. Only the demo registers this blueprint."""

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from triage.core.web.access import public
from triage.people.accounts.access import start_session
from triage.people.accounts.members import active_members
from triage.people.accounts.models import Member
from triage.people.accounts.sign_in_views import go_on_to

blueprint = Blueprint("demo", __name__, url_prefix="/demo")


@blueprint.app_context_processor
def offer_people() -> dict[str, object]:
    return {"demo": _people}


@blueprint.post("/sign-in/<int:member_id>")
@public
def sign_in(member_id: int) -> ResponseReturnValue:
    start_session(next((m for m in active_members() if m.id == member_id), None) or abort(404))
    return go_on_to(request.args.get("next", ""))


def _people() -> list[tuple[str, Member]]:
    return [(member.roles[0], member) for member in active_members()]
