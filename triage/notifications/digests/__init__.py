"""The weekly digests: subscriptions, schedule, content and queueing."""

from triage.notifications.digests.rendering import digest_for

__all__ = ["digest_for"]
