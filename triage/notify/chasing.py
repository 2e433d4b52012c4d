"""The follow-up as the schedule calls it."""

from triage import clock
from triage.cases.chasing import take_due_steps
from triage.config import current_settings
from triage.notify.lapse_warnings import warn_and_lapse
from triage.notify.notices import queue_warnings
from triage.sync.models import sync_status


def chase() -> None:
    """Take the steps and queue the warnings that are due. Any process may call it at any time."""
    warn_and_lapse()
    settings = current_settings()
    # Things fall due at midnight, which is no time for mail.
    if clock.now().astimezone(settings.app.timezone).hour < settings.follow_up.from_hour:
        return
    status = sync_status()
    # After an outage, the analysis that we would ask for may well be in Bugzilla.
    if not status.is_stale:
        take_due_steps()
    if status.succeeded_at:  # Until then we do not know the components.
        queue_warnings()
