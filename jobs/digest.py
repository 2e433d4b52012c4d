"""Queues each recipient's weekly digest when it is due. After downtime, only one is sent."""

from jobs.models import claim, has_run
from triage.core import clock
from triage.core.db import transaction
from triage.core.db.schema import installed_at
from triage.notifications.digests.models import team_schedule
from triage.notifications.digests.sending import queue_due_digests
from triage.notifications.digests.subscriptions import subscribe_new_members


def run() -> None:
    # New members are subscribed at the team's digest time, so that joining triggers no email.
    schedule = team_schedule()
    due_at = schedule.time_in(schedule.latest_week(clock.now()))
    if due_at >= installed_at() and not has_run("digest", due_at):
        with transaction():
            if claim("digest", due_at):
                subscribe_new_members(since=due_at)
    queue_due_digests()
