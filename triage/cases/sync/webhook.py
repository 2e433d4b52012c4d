"""Where webhooks arrive. Of a payload, only which bug or pull request it names is believed.

Bugzilla repeats an event that is refused, holds the later ones back, and in the end disables the
webhook. So one that is over a limit is dropped with a success, and left to the next poll.
"""

import hmac
from datetime import datetime
from threading import Lock

from flask import Blueprint, Flask, Response, abort, current_app, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from triage.cases.sync.pull.announcements import announce
from triage.core import clock
from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.core.web.body_limits import body_limit
from triage.core.web.rate_limit import unmetered
from triage.core.web.security import MAX_REQUEST_BYTES
from triage.lib.errors import InputError
from triage.lib.text import MAX_ID
from triage.pulls.sync.due import ask_to_read
from triage.pulls.sync.polling import ask_to_poll
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.forges.deliveries import UNSIGNED, SignatureError, is_signed, read_delivery
from triage.trackers.forges.settings import ForgeSettings

SECRET_HEADER = "X-Triage-Secret"  # noqa: S105
# Bugzilla's form cuts a longer secret without a word, so no more of it is compared.
SECRET_LENGTH = 64
EVENTS_A_MINUTE = 1200

blueprint = Blueprint("hooks", __name__)


class _Bug(BaseModel):
    id: int = Field(ge=1, le=MAX_ID)


class _Event(BaseModel):
    """Those of comments, attachments and private bugs name their bug in the same place."""

    bug: _Bug


class _Allowance:
    """For each minute of the clock, in this process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._minute: datetime | None = None
        self._used = 0

    def take(self) -> bool:
        with self._lock:
            if (minute := clock.now().replace(second=0, microsecond=0)) != self._minute:
                self._minute, self._used = minute, 0
            self._used += 1
            return self._used <= EVENTS_A_MINUTE


def init_hooks(app: Flask) -> None:
    app.extensions["triage.hooks"] = _Allowance()
    app.extensions["csrf"].exempt(blueprint)
    app.register_blueprint(blueprint)


def _has_bugzillas_secret() -> bool:
    secret = current_settings(BugzillaSettings).webhook_secret.get_secret_value()[:SECRET_LENGTH]
    given = request.headers.get(SECRET_HEADER, "")[:SECRET_LENGTH]
    return bool(secret) and hmac.compare_digest(given.encode(), secret.encode())


def _may_be_from_the_forge() -> bool:
    """The signature itself can only be checked against the whole body."""
    secret = current_settings(ForgeSettings).webhook_secret.get_secret_value()
    return bool(secret) and is_signed(dict(request.headers))


@blueprint.post("/hooks/bugzilla")
@public
@unmetered
@body_limit(lambda: MAX_REQUEST_BYTES if _has_bugzillas_secret() else 0)
def bugzilla() -> Response:
    if not current_settings(BugzillaSettings).webhook_secret.get_secret_value():
        abort(404)
    if not _has_bugzillas_secret():
        return _answer(403, f"The header {SECRET_HEADER} must hold bugzilla.webhook_secret.")
    if not current_app.extensions["triage.hooks"].take():
        return _answer(200, f"Left to the next poll: over {EVENTS_A_MINUTE:,} events a minute.")
    try:
        event = _Event.model_validate_json(request.get_data())
    except RequestEntityTooLarge:
        return _answer(200, "Left to the next poll: the event is too large.")
    except ValidationError:
        return _answer(400, "The body must be JSON, with a bug's number as bug.id.")
    if not announce(event.bug.id):
        return _answer(200, "Left to the next poll: too many bugs wait to be read.")
    return _answer(202, "The bug will be read shortly.")


@blueprint.post("/hooks/forge")
@public
@unmetered
@body_limit(lambda: MAX_REQUEST_BYTES if _may_be_from_the_forge() else 0)
def forge() -> Response:
    settings = current_settings(ForgeSettings)
    if not (secret := settings.webhook_secret.get_secret_value()):
        abort(404)
    if not _may_be_from_the_forge():
        return _answer(403, UNSIGNED)
    try:
        named = read_delivery(dict(request.headers), request.get_data(), secret)
    except RequestEntityTooLarge:
        return _answer(200, "Left to the next poll: the event is too large.")
    except SignatureError as error:
        return _answer(403, str(error))
    except InputError as error:
        return _answer(400, str(error))
    if not (named and (repository := settings.repository(named[0]))):
        return _answer(200, "It is about no pull request that we check.")
    if not current_app.extensions["triage.hooks"].take():
        return _answer(200, f"Left to the next poll: over {EVENTS_A_MINUTE:,} events a minute.")
    if named[1] is None:
        ask_to_poll(repository.key)
        return _answer(202, "The repository will be read shortly.")
    ask_to_read(repository.key, named[1])
    return _answer(202, "The pull request will be read shortly.")


def _answer(status: int, text: str) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")
