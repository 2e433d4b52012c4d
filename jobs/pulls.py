"""Syncs pull requests, compares their profiles, and cleans up old ones."""

import logging

from jobs.outcome import Idle, JobFailure, JobOutcome
from triage.pulls.bug_filing import link_alerts_of_merged_pulls
from triage.pulls.housekeeping import erase_old_pulls
from triage.pulls.profile_differences import compute_deltas
from triage.pulls.sync.hold import current_hold
from triage.pulls.sync.service import sync_pulls

log = logging.getLogger(__name__)


def run() -> JobOutcome:
    if current_hold() or (report := sync_pulls()) is None:
        return Idle()
    for problem in report.problems:
        log.warning("%s", problem)
    return JobFailure(report.problems[0]) if report.problems else None


def run_deltas() -> None:
    compute_deltas()


def run_upkeep() -> None:
    link_alerts_of_merged_pulls()
    erase_old_pulls()
