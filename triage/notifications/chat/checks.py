"""Checks the chat webhook, if one is configured, without posting."""

from collections.abc import Iterator

from triage.core.checks import CheckLevel, CheckResult
from triage.core.outbox.loop import ChannelDownError
from triage.core.settings import current_settings
from triage.notifications.chat.channel import last_post_error, try_server
from triage.notifications.settings import ChatSettings


def check_chat(*, with_outbox: bool) -> Iterator[CheckResult]:
    settings = current_settings(ChatSettings)
    if not settings.is_on:
        return
    try:
        try_server(settings)
    except ChannelDownError as error:
        yield CheckResult("Chat", CheckLevel.FAILED, str(error), "Correct chat.webhook_url.")
        return
    if with_outbox and (problem := last_post_error()):
        fix = "Unless you have done so since, make a new webhook and set chat.webhook_url."
        yield CheckResult("Chat", CheckLevel.WARNING, f"The last post failed. {problem}", fix)
    else:
        yield CheckResult(
            "Chat", CheckLevel.OK, "Its server answers. Only a post tests the webhook itself."
        )
