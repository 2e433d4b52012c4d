"""The outbox channel that files bugs. It looks for each by its key before it files it."""

from datetime import datetime, timedelta
from typing import Any

from triage import clock
from triage.cases.current_scheme import current_scheme
from triage.cases.filings import BY_A_PERSON, CHANNEL, NEUTRAL_OPENING, Filing, bug_to_send
from triage.cases.intents import NewBug
from triage.cases.models import Case
from triage.cases.scheme import Stage
from triage.cases.transitions import weigh_urgency
from triage.db import db, transaction
from triage.outbox import store
from triage.outbox.loop import RetryError
from triage.outbox.models import Message, MessageState
from triage.outbox.pause import is_paused
from triage.sync import pacing
from triage.sync.announcements import announce
from triage.sync.failures import as_outbox_errors
from triage.sync.wording import description_of, own_comments
from triage.tracker import new_bugs
from triage.tracker.client import Tracker
from triage.tracker.errors import RejectedError, ThrottledError, TrackerError, UnavailableError
from triage.tracker.values import Component

# Bugzilla may file the bug after we have stopped waiting, and its searches may lag five minutes.
DOUBT = timedelta(minutes=10)

_KEYWORDS = ("perf", "regression")
_CLOCKS_MAY_DIFFER_BY = timedelta(days=1)


class FilingChannel:
    name = CHANNEL

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def already_sent(self, message: Message) -> bool:
        with as_outbox_errors(self._tracker):
            if self._find(message):
                return True
        if message.notes and clock.now() - datetime.fromisoformat(message.notes["at"]) < DOUBT:
            raise RetryError(
                "Bugzilla may have filed it without saying so; it is looked for again."
            )
        return False

    def send(self, message: Message) -> None:
        pacing.require_budget()
        with as_outbox_errors(self._tracker):
            # After a restore, even a first try may be a second.
            if message.attempts > 1 or not self._find(message):
                self._create(message, self._fields(message))

    def after_refusal(self, message: Message) -> None:
        """Nothing waits behind it."""

    def _find(self, message: Message) -> bool:
        key, bug = message.unique_key, NewBug.model_validate(message.intent)
        since = min(bug.not_before, message.created_at) - _CLOCKS_MAY_DIFFER_BY
        for bug_id, description in new_bugs.descriptions_with(self._tracker, key, since):
            if own_comments([description], [key]):
                with transaction():
                    _note_what_arrived(message, description.text)
                    _settle(message, bug_id)
                return True
        return False

    def _fields(self, message: Message) -> dict[str, Any]:
        bug, tracker, scheme = (
            bug_to_send(db.session.get_one(Filing, message.id)),
            self._tracker,
            current_scheme(),
        )
        location, markdown = Component(bug.product, bug.component), tracker.connection.is_mozilla
        if tracker.lacks_field(location, scheme.field):
            # Bugzilla would file it without the value, and the pool would never get it.
            raise RejectedError(f"{location} has no field {scheme.field}; choose another.")
        return new_bugs.fields_of_new_bug(tracker, location, bug.summary) | {
            "description": description_of(bug, message.unique_key, markdown=markdown),
            "keywords": [name for name in tracker.keywords() if name.lower() in _KEYWORDS],
            scheme.field: scheme.write("", Stage.NEEDS_ANALYSIS),
        }

    def _create(self, message: Message, fields: dict[str, Any]) -> None:
        with transaction():
            if is_paused() or message.state is not MessageState.PENDING:
                raise RetryError("The service was paused.")
            counted = pacing.count_write(0, is_repair=False)
            _doubt(message)
        try:
            bug_id = new_bugs.create_bug(self._tracker, fields)
        except TrackerError as error:
            with transaction():
                message.notes = None
                if isinstance(error, UnavailableError) and not isinstance(error, ThrottledError):
                    _doubt(message)
            raise
        with transaction():
            counted.bug_id, counted.written_at = bug_id, clock.now()
            _settle(message, bug_id)


def _note_what_arrived(message: Message, description: str) -> None:
    """An earlier try may have had the other text, as before a restore."""
    filing = db.session.get_one(Filing, message.id)
    is_neutral = description.startswith(NEUTRAL_OPENING)
    filing.details_allowed_by = "" if is_neutral else filing.details_allowed_by or BY_A_PERSON


def _doubt(message: Message) -> None:
    message.notes = {"at": clock.now().isoformat()}


def _settle(message: Message, bug_id: int) -> None:
    db.session.get_one(Filing, message.id).bug_id = bug_id
    store.finish(message, MessageState.SENT)
    if case := db.session.get(Case, bug_id):  # A pull has found it first.
        case.is_filed_by_us = True
        if case.bug:
            weigh_urgency(case, case.bug.reading)
    else:
        announce(bug_id)
