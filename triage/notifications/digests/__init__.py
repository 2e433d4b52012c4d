"""The weekly digests: subscriptions, schedule, content and queueing."""
