"""A member's calendar feed. Calendar programs cannot sign in, so the address is the secret."""

from flask import Blueprint, Response, abort
from flask.typing import ResponseReturnValue

from triage.core.web.access import public
from triage.notifications.calendar import build_calendar
from triage.people.accounts.feeds import member_for_feed

blueprint = Blueprint("calendar", __name__)


@blueprint.get("/calendar/<secret>.ics")
@public
def feed(secret: str) -> ResponseReturnValue:
    member = member_for_feed(secret)
    if member is None:
        abort(404, "This feed has ended. Your account page has the address of your present one.")
    return Response(build_calendar(member), mimetype="text/calendar")
