"""Queues each recipient's weekly digest when it is due. After downtime, only one is sent."""

from jobs.models import claim, has_run
from triage import clock
from triage.db import transaction
from triage.db.schema import installed_at
from triage.notify.digests.models import team_schedule
from triage.notify.digests.sending import queue_due_digests
from triage.notify.digests.subscriptions import subscribe_new_members


def run() -> None:
    # New members are subscribed at the team's digest time, so that joining triggers no email.
    schedule = team_schedule()
    due_at = schedule.time_in(schedule.latest_week(clock.now()))
    if due_at >= installed_at() and not has_run("digest", due_at):
        with transaction():
            if claim("digest", due_at):
                subscribe_new_members(since=due_at)
    queue_due_digests()
