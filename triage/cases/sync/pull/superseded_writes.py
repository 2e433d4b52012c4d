"""Remembers the tracker status that superseded one of our writes, until the next ingest.

A person may revert that status before we read the bug again. The two snapshots then look the same,
and without this record the case would stay in the state that our write gave it.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter

from triage.cases.schemes.scheme import TrackerStatus
from triage.core.outbox.models import Message

_KEY = "crossed_by"
_STATUS_ADAPTER = TypeAdapter(TrackerStatus)


def store_superseding_status(message: Message, marking: TrackerStatus) -> None:
    message.notes = {_KEY: _STATUS_ADAPTER.dump_python(marking, mode="json")}


def pop_superseding_status(messages: Iterable[Message]) -> TrackerStatus | None:
    for message in messages:
        if noted := (message.notes or {}).get(_KEY):
            message.notes = None
            return _STATUS_ADAPTER.validate_python(noted)
    return None
