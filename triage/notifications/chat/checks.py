"""Checks the chat webhook, if one is configured, without posting."""

from collections.abc import Iterator

from triage.core.checks import Finding, Level
from triage.core.outbox.loop import ChannelDownError
from triage.core.settings import current_settings
from triage.notifications.chat.channel import last_problem
from triage.notifications.chat.webhook import try_server
from triage.notifications.settings import ChatSettings


def check_chat(*, with_outbox: bool) -> Iterator[Finding]:
    settings = current_settings(ChatSettings)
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
