"""API for admins: the service's status, pause and resume, and the outbox."""

from pydantic import Field

from triage.cases.schemas import Count
from triage.core.api.blueprints import Body, api_blueprint
from triage.core.paging import Page, Paging
from triage.operations import outbox_actions, pausing
from triage.operations.outbox_actions import MessageRecord
from triage.operations.status import PauseRecord, Status, current_status
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role

blueprint = api_blueprint("status", __name__)


class PauseBody(Body):
    reason: str = Field("", max_length=pausing.MAX_PAUSE_REASON)


@blueprint.operation("GET", "/status", role=Role.ADMIN)
def get_status() -> Status:
    """Read the age of the data, the jobs, the workers and the outbox."""
    return current_status()


@blueprint.operation("POST", "/status/pause", role=Role.ADMIN)
def pause(body: PauseBody) -> PauseRecord:
    """Stop all writes, notifications and new assignments. An existing pause is kept."""
    return PauseRecord.model_validate(pausing.pause(current_member(), body.reason))


@blueprint.operation("POST", "/status/resume", role=Role.ADMIN)
def resume() -> None:
    """End the pause, if there is one."""
    pausing.resume(current_member())


@blueprint.operation("POST", "/status/channels/<channel>/retry", role=Role.ADMIN)
def retry_channel(channel: str) -> Count:
    """Retry a channel's pending messages and refused emails or posts now, and count them."""
    return Count(count=outbox_actions.retry_channel(channel, current_member()))


@blueprint.operation("GET", "/messages", role=Role.ADMIN)
def list_messages(query: Paging) -> Page[MessageRecord]:
    """List unsent messages, and those set aside in the last seven days, newest first."""
    records = outbox_actions.message_records(query.window(outbox_actions.select_messages()))
    return query.page_from(records, lambda record: record)


@blueprint.operation("POST", "/messages/<int:message_id>/retry", role=Role.ADMIN)
def retry_message(message_id: int) -> None:
    """Retry an email or a chat post with the next delivery."""
    outbox_actions.retry_message(message_id, current_member())


@blueprint.operation("POST", "/messages/<int:message_id>/discard", role=Role.ADMIN)
def discard_message(message_id: int) -> None:
    """Discard an email or a chat post."""
    outbox_actions.discard_message(message_id, current_member())
