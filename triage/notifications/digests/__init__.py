"""The weekly digests: subscriptions, schedule, content and queueing."""

from triage.notifications.digests.wording import digest_for

__all__ = ["digest_for"]
