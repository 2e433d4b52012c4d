"""Follows up overdue bugs, and warns of gaps in the pool and of tokens that will expire."""

from triage.notifications.dispatch import run_follow_up


def run() -> None:
    run_follow_up()
