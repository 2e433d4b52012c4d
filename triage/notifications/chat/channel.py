"""The outbox channel for chat, which posts to a webhook whose URL is a secret."""

import re
import ssl
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urljoin

import requests
import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox import store
from triage.core.outbox.backoff import parse_retry_after
from triage.core.outbox.loop import ChannelDownError, DeliveryReport, RefusedError, deliver_if_due
from triage.core.outbox.models import CHAT_CHANNEL, NOTHING_LEFT, Message, MessageState
from triage.core.settings import AppSettings, current_settings
from triage.lib import http
from triage.notifications.chat.markup import as_html
from triage.notifications.chat.posts import ChatIntent, render_post
from triage.notifications.settings import ChatSettings

MAX_REPLY_BYTES = 1000
# Such as Slack's `channel_is_archived`. Any other reply might quote the URL.
_ERROR_CODE = re.compile(r"[a-z]+(_[a-z]+)+")


def post(text: str, settings: ChatSettings) -> None:
    url = settings.webhook_url.get_secret_value()
    # matrix-hookshot shows `html` in place of `text`. Slack and Mattermost ignore it.
    payload = {"text": text, "html": as_html(text), "unfurl_links": False, "unfurl_media": False}
    response, body = _request("POST", url, payload, settings)
    if 200 <= (status := response.status_code) < 300:
        return
    is_code = _ERROR_CODE.fullmatch(body) and body not in url
    answer = f"HTTP {status} ({body})" if is_code else f"HTTP {status}"
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500:
        until = parse_retry_after(response.headers.get("Retry-After", ""), clock.now())
        raise ChannelDownError(f"The chat server answered with {answer}.", until=until)
    if status < 400:
        raise RefusedError(f"The chat server redirects elsewhere, with {answer}.")
    raise RefusedError(f"The chat server refused the post with {answer}.")


def probe_server(settings: ChatSettings) -> None:
    """Request the server's front page only, as some bridges post whatever reaches the webhook."""
    _request("HEAD", urljoin(settings.webhook_url.get_secret_value(), "/"), None, settings)


def _request(
    method: str, url: str, payload: object, settings: ChatSettings
) -> tuple[requests.Response, str]:
    """Return the response and the start of its body."""
    headers = {
        "Accept-Encoding": "identity",
        "User-Agent": current_settings(AppSettings).user_agent,
    }
    try:
        with (
            # As for email, trust the system's certificate authorities and SSL_CERT_FILE.
            http.Session(settings.timeout_seconds, tls=ssl.create_default_context()) as session,
            session.request(method, url, json=payload, headers=headers, stream=True) as response,
        ):
            body = b""
            with suppress(*http.ERRORS):  # The status alone says whether the post arrived.
                body = response.raw.read1(MAX_REPLY_BYTES)
            return response, body.decode(errors="replace").strip()
    except (*http.ERRORS, OSError, ValueError) as error:
        failure = http.describe_failure(error)
    # Raised outside the handler, so that the original error, which quotes the URL, is not chained.
    raise ChannelDownError(f"The chat server {failure}.")


class ChatChannel:
    name = CHAT_CHANNEL

    def locks(self, message: Message) -> list[str]:
        return [self.name]

    def already_sent(self, message: Message) -> bool:
        """Return False: a webhook cannot be queried."""
        return False

    def send(self, message: Message) -> None:
        if text := render_post(ChatIntent.model_validate(message.intent)):
            post(text, current_settings(ChatSettings))
        else:
            with transaction(*self.locks(message)):
                store.finish(message, MessageState.SET_ASIDE, NOTHING_LEFT)

    def after_refusal(self, message: Message) -> None:
        """Set the post aside: posts are independent, so it must not block the next one."""
        store.finish(message, MessageState.SET_ASIDE, message.reason)


def send_due_posts() -> DeliveryReport | None:
    return deliver_if_due(ChatChannel())


def last_post_error() -> str:
    """Return the error of the last attempted post, or "" if it arrived or there was none."""
    return db.session.scalar(select_last_post().with_only_columns(Message.reason)) or ""


def select_last_post() -> sa.Select[Message]:
    query = sa.select(Message).where(
        Message.channel == CHAT_CHANNEL, Message.attempts > 0, Message.reason != NOTHING_LEFT
    )
    return query.order_by(Message.id.desc()).limit(1)
