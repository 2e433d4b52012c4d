"""Advances the clock and runs the reminder and delivery jobs."""

from jobs import delivery, follow_up, notifications
from triage.core import clock
from triage.core.db import db
from triage.people.accounts.members import require_member
from triage.people.pool.absences import add_absence


def tick():
    db.session.rollback()
    follow_up.run()
    notifications.run()
    delivery.run_emails()
    delivery.run_chat()


def skip_to(team, day):
    """Jump to a day without running the jobs in between, as after an outage."""
    team.wait(days=(day - clock.today()).days)
    team.catch_up()
    tick()


def away(email, first_day, last_day, stand_in=None):
    member = require_member(email)
    return add_absence(member, member, first_day, last_day, stand_in and require_member(stand_in))
