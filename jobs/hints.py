"""Retrains the text model, and keeps the hints of open cases up to date."""

import logging

from jobs.outcome import Failure, Idle, Outcome
from triage.evidence.hints.making import refresh
from triage.trackers.bugzilla.errors import TrackerError

log = logging.getLogger(__name__)


def run() -> Outcome:
    try:
        return None if refresh() else Idle()
    except TrackerError as error:
        log.warning("The earlier bugs could not be read. %s", error)
        return Failure(str(error))
