"""Runs the scheduled follow-up: reminders, escalations and warnings."""

from triage.cases.follow_up.chasing import take_due_steps
from triage.cases.settings import FollowUpSettings
from triage.cases.sync.models import sync_status
from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.notifications.notices import queue_warnings
from triage.people.accounts.lapse_warnings import warn_and_lapse


def chase() -> None:
    """Take the follow-up steps and queue the warnings that are due. Safe to call at any time."""
    warn_and_lapse()
    # Deadlines pass at midnight, which is a bad time to send email.
    if (
        clock.now().astimezone(current_settings(AppSettings).timezone).hour
        < current_settings(FollowUpSettings).from_hour
    ):
        return
    status = sync_status()
    # After an outage, the overdue analysis may already be in Bugzilla.
    if not status.is_stale:
        take_due_steps()
    if status.succeeded_at:  # The components are unknown until the first sync.
        queue_warnings()
