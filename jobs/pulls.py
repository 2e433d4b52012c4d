"""Syncs pull requests, compares their profiles, and cleans up old ones."""

import logging

from jobs.outcome import Failure, Idle, Outcome
from triage.pulls.deltas import work_out_deltas
from triage.pulls.erasing import erase_old_pulls
from triage.pulls.escalating import link_alerts_of_merged_pulls
from triage.pulls.sync.hold import current_hold
from triage.pulls.sync.service import keep_up

log = logging.getLogger(__name__)


def run() -> Outcome:
    if current_hold() or (report := keep_up()) is None:
        return Idle()
    for problem in report.problems:
        log.warning("%s", problem)
    return Failure(report.problems[0]) if report.problems else None


def run_deltas() -> None:
    work_out_deltas()


def run_upkeep() -> None:
    link_alerts_of_merged_pulls()
    erase_old_pulls()
