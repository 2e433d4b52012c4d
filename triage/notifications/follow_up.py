"""Runs the scheduled follow-up: reminders, escalations and warnings."""

from triage.cases.follow_up.reminders import follow_up_overdue
from triage.cases.settings import FollowUpSettings
from triage.cases.sync.models import sync_status
from triage.core import clock
from triage.core.settings import AppSettings, current_settings
from triage.notifications.dispatch import queue_warnings
from triage.people.accounts.expiry_warnings import warn_and_expire


def run_follow_up() -> None:
    """Take the follow-up steps and queue the warnings that are due. Safe to call at any time."""
    warn_and_expire()
    # Deadlines pass at midnight, which is a bad time to send email.
    if (
        clock.now().astimezone(current_settings(AppSettings).timezone).hour
        < current_settings(FollowUpSettings).from_hour
    ):
        return
    status = sync_status()
    # After an outage, the overdue analysis may already be in Bugzilla.
    if not status.is_stale:
        follow_up_overdue()
    if status.succeeded_at:  # The components are unknown until the first sync.
        queue_warnings()
