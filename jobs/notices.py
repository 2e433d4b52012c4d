"""Queues notifications for new events: assignments, help requests and reminders."""

from triage.notifications.notices import queue_notices


def run() -> None:
    queue_notices()
