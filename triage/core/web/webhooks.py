"""What the webhook endpoints share: a rate limit, and plain text responses."""

from flask import Response

from triage.core.web.rate_limit import request_counter

EVENTS_A_MINUTE = 1200


def plain_reply(status: int, text: str) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")


def is_within_event_limit() -> bool:
    """Count one event. All webhooks share the limit."""
    return request_counter().allows("webhooks", EVENTS_A_MINUTE)
