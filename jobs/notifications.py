"""Queues notifications for new events: assignments, help requests and reminders."""

from triage.notifications.dispatch import queue_notifications


def run() -> None:
    queue_notifications()
