"""The endpoint for the forge's webhook. Only which pull request an event names is trusted."""

from flask import Blueprint, Response, abort, request
from werkzeug.exceptions import RequestEntityTooLarge

from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.rate_limit import exempt_from_rate_limit
from triage.core.web.request_limits import body_limit
from triage.core.web.security import MAX_REQUEST_BYTES, exempt_from_csrf
from triage.core.web.webhooks import EVENTS_A_MINUTE, is_within_event_limit, plain_reply
from triage.lib.errors import InputError
from triage.pulls.sync.polling import request_poll
from triage.pulls.sync.read_queue import queue_read
from triage.trackers.forges.settings import ForgeSettings
from triage.trackers.forges.webhooks import UNSIGNED, SignatureError, is_signed, read_delivery

blueprint = Blueprint("forge_hooks", __name__)
exempt_from_csrf(blueprint)


def _may_be_from_the_forge() -> bool:
    """Return whether the request has a signature. Verifying it needs the whole body."""
    secret = current_settings(ForgeSettings).webhook_secret.get_secret_value()
    return bool(secret) and is_signed(dict(request.headers))


@blueprint.post("/hooks/forge")
@public
@exempt_from_rate_limit
@body_limit(lambda: MAX_REQUEST_BYTES if _may_be_from_the_forge() else 0)
def forge() -> Response:
    settings = current_settings(ForgeSettings)
    if not (secret := settings.webhook_secret.get_secret_value()):
        abort(404)
    if not _may_be_from_the_forge():
        return plain_reply(403, UNSIGNED)
    try:
        named = read_delivery(dict(request.headers), request.get_data(), secret)
    except RequestEntityTooLarge:
        return plain_reply(200, "Left to the next poll: the event is too large.")
    except SignatureError as error:
        return plain_reply(403, str(error))
    except InputError as error:
        return plain_reply(400, str(error))
    if not (named and (repository := settings.repository(named[0]))):
        return plain_reply(200, "It is about no pull request that we check.")
    if not is_within_event_limit():
        return plain_reply(200, f"Left to the next poll: over {EVENTS_A_MINUTE:,} events a minute.")
    if named[1] is None:
        request_poll(repository.key)
        return plain_reply(202, "The repository will be read shortly.")
    queue_read(repository.key, named[1])
    return plain_reply(202, "The pull request will be read shortly.")
