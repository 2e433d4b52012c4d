"""Remembers the tracker status that superseded one of our writes, until the next ingest.

A person may revert that status before we read the bug again. The two snapshots then look the same,
and without this record the case would stay in the state that our write gave it.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter

from triage.cases.schemes.scheme import Marking
from triage.core.outbox.models import Message

_KEY = "crossed_by"
_STATUS_ADAPTER = TypeAdapter(Marking)


def note_crossed_marking(message: Message, marking: Marking) -> None:
    message.notes = {_KEY: _STATUS_ADAPTER.dump_python(marking, mode="json")}


def take_crossed_marking(messages: Iterable[Message]) -> Marking | None:
    for message in messages:
        if noted := (message.notes or {}).get(_KEY):
            message.notes = None
            return _STATUS_ADAPTER.validate_python(noted)
    return None
