"""Reads the bugs in the Bugzilla webhook queue, and assigns them."""

import logging

from jobs.outcome import Failure, Outcome
from triage.cases.sync.service import pull_announced
from triage.trackers.bugzilla.errors import TrackerError

log = logging.getLogger(__name__)


def run() -> Outcome:
    try:
        pull_announced()
    except TrackerError as error:
        log.warning("The bugs that webhooks named are left to the next poll. %s", error)
        return Failure(str(error))
    return None
