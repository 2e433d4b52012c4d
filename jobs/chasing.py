"""Follows up overdue bugs, and warns of gaps in the pool and of tokens that will expire."""

from triage.notifications.chasing import chase


def run() -> None:
    chase()
