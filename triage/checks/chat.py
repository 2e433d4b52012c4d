"""Checks the chat webhook, if one is configured, without posting."""

from collections.abc import Iterator

from triage.checks.finding import Finding, Level
from triage.config import current_settings
from triage.notify.chat.channel import last_problem
from triage.notify.chat.webhook import try_server
from triage.outbox.loop import ChannelDownError


def check_chat(*, with_outbox: bool) -> Iterator[Finding]:
    settings = current_settings().chat
    if not settings.is_on:
        return
    try:
        try_server(settings)
    except ChannelDownError as error:
        yield Finding("Chat", Level.FAILED, str(error), "Correct chat.webhook_url.")
        return
    if with_outbox and (problem := last_problem()):
        fix = "Unless you have done so since, make a new webhook and set chat.webhook_url."
        yield Finding("Chat", Level.WARNING, f"The last post failed. {problem}", fix)
    else:
        yield Finding("Chat", Level.OK, "Its server answers. Only a post tests the webhook itself.")
