"""The weekly digests: subscriptions, schedule, content and queueing."""

from triage.notify.digests.wording import digest_for

__all__ = ["digest_for"]
