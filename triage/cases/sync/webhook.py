"""The endpoint for Bugzilla's webhook. Only which bug an event names is trusted.

Bugzilla repeats an event that is refused, holds the later ones back, and in the end disables the
webhook. So one that is over a limit is dropped with a success, and left to the next poll.
"""

import hmac

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from triage.cases.sync.pull.webhook_queue import enqueue_bug
from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.rate_limit import unmetered
from triage.core.web.request_limits import body_limit
from triage.core.web.security import MAX_REQUEST_BYTES, exempt_from_csrf
from triage.core.web.webhooks import EVENTS_A_MINUTE, is_within_event_limit, plain_reply
from triage.lib.text import MAX_ID
from triage.trackers.bugzilla.settings import BugzillaSettings

SECRET_HEADER = "X-Triage-Secret"  # noqa: S105
# Bugzilla's form cuts a longer secret without a word, so no more of it is compared.
SECRET_LENGTH = 64

blueprint = Blueprint("hooks", __name__)
exempt_from_csrf(blueprint)


class _Bug(BaseModel):
    id: int = Field(ge=1, le=MAX_ID)


class _Event(BaseModel):
    """Those of comments, attachments and private bugs name their bug in the same place."""

    bug: _Bug


def _has_bugzillas_secret() -> bool:
    secret = current_settings(BugzillaSettings).webhook_secret.get_secret_value()[:SECRET_LENGTH]
    given = request.headers.get(SECRET_HEADER, "")[:SECRET_LENGTH]
    return bool(secret) and hmac.compare_digest(given.encode(), secret.encode())


@blueprint.post("/hooks/bugzilla")
@public
@unmetered
@body_limit(lambda: MAX_REQUEST_BYTES if _has_bugzillas_secret() else 0)
def bugzilla() -> Response:
    if not current_settings(BugzillaSettings).webhook_secret.get_secret_value():
        abort(404)
    if not _has_bugzillas_secret():
        return plain_reply(403, f"The header {SECRET_HEADER} must hold bugzilla.webhook_secret.")
    if not is_within_event_limit():
        return plain_reply(200, f"Left to the next poll: over {EVENTS_A_MINUTE:,} events a minute.")
    try:
        event = _Event.model_validate_json(request.get_data())
    except RequestEntityTooLarge:
        return plain_reply(200, "Left to the next poll: the event is too large.")
    except ValidationError:
        return plain_reply(400, "The body must be JSON, with a bug's number as bug.id.")
    if not enqueue_bug(event.bug.id):
        return plain_reply(200, "Left to the next poll: too many bugs wait to be read.")
    return plain_reply(202, "The bug will be read shortly.")
