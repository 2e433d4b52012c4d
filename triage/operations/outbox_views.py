"""The writes, mail and posts that have not left, for an admin to send or discard."""

from collections.abc import Callable

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes, discardable_in_pause, send_writes
from triage.cases.writes import CHANNEL, open_writes_by_bug
from triage.core.outbox.models import Message, MessageState
from triage.core.outbox.pause import is_paused
from triage.core.web.access import forbid_unless
from triage.core.web.edit_forms import unchanged
from triage.core.web.paging import paginate
from triage.lib.errors import InputError
from triage.lib.text import pluralize
from triage.operations import messages
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Member, Role

blueprint = Blueprint("writes", __name__, url_prefix="/writes")


@blueprint.before_request
def admins_only() -> None:
    forbid_unless(Role.ADMIN)


@blueprint.get("")
def index() -> ResponseReturnValue:
    writes = open_writes_by_bug()
    is_other = (Message.channel != CHANNEL) | (Message.state == MessageState.SET_ASIDE)
    page = paginate(messages.select_messages().where(is_other), per_page=50)
    return render_template(
        "operations/writes.html",
        writes=writes,
        droppable={bug for bug in writes if discardable_in_pause(writes[bug])}
        if is_paused()
        else (),
        page=page,
        others=messages.message_records(page.items),
    )


@blueprint.post("/<int:bug_id>/send")
def send(bug_id: int) -> ResponseReturnValue:
    return _act(send_writes, bug_id, "Sending")


@blueprint.post("/<int:bug_id>/discard")
def discard(bug_id: int) -> ResponseReturnValue:
    return _act(discard_writes, bug_id, "Discarded")


@blueprint.post("/messages/<int:message_id>/retry")
def retry_message(message_id: int) -> ResponseReturnValue:
    return _act_on_message(messages.retry_message, message_id, "It goes with the next delivery.")


@blueprint.post("/messages/<int:message_id>/discard")
def discard_message(message_id: int) -> ResponseReturnValue:
    return _act_on_message(messages.discard_message, message_id, "Discarded.")


def _act_on_message(
    action: Callable[[int, Member], None], message_id: int, news: str
) -> ResponseReturnValue:
    try:
        action(message_id, current_member())
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(news)
    return redirect(url_for(".index"))


def _waiting_ids(bug_id: int) -> list[int]:
    return [write.id for write in open_writes_by_bug().get(bug_id, [])]


def _act(
    action: Callable[[int, Member, Source], int], bug_id: int, verb: str
) -> ResponseReturnValue:
    try:
        with unchanged(f"what waits for bug {bug_id}", lambda: _waiting_ids(bug_id)):
            count = action(bug_id, current_member(), Source.WEB)
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(f"{verb} {pluralize(count, 'write')} for bug {bug_id}.")
    return redirect(url_for(".index"))
