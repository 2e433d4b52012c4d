"""The wire to the webhook, whose address is a secret.

It uses urllib, because urllib3 logs each address and requests reads a redirect's whole body.
"""

import json
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib import request
from urllib.parse import urljoin

from triage.core import clock
from triage.core.outbox.backoff import end_of_pause
from triage.core.outbox.loop import ChannelDownError, RefusedError
from triage.core.settings import AppSettings, current_settings
from triage.notifications.chat.markup import as_html
from triage.notifications.settings import ChatSettings
from triage.wire import TimelyResponse

MAX_REPLY_BYTES = 1000
# Such as Slack's `channel_is_archived`. Any other reply might quote the address.
_ERROR_CODE = re.compile(r"[a-z]+(_[a-z]+)+")


@dataclass(frozen=True)
class _Reply:
    status: int
    retry_after: str
    text: str


class _HttpConnection(HTTPConnection):
    response_class = TimelyResponse


class _HttpsConnection(HTTPSConnection):
    response_class = TimelyResponse


class _TimelyHandler(request.HTTPHandler, request.HTTPSHandler):
    def http_open(self, req: request.Request) -> HTTPResponse:
        return self.do_open(_HttpConnection, req)

    def https_open(self, req: request.Request) -> HTTPResponse:
        return self.do_open(_HttpsConnection, req)


def post(text: str, settings: ChatSettings) -> None:
    address = settings.webhook_url.get_secret_value()
    # matrix-hookshot shows `html` in place of `text`. Slack and Mattermost ignore it.
    payload = {"text": text, "html": as_html(text), "unfurl_links": False, "unfurl_media": False}
    body = json.dumps(payload).encode()
    reply = _exchange("POST", address, body, settings)
    if 200 <= reply.status < 300:
        return
    is_code = _ERROR_CODE.fullmatch(reply.text) and reply.text not in address
    answer = f"HTTP {reply.status} ({reply.text})" if is_code else f"HTTP {reply.status}"
    if reply.status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or (
        reply.status >= 500
    ):
        until = end_of_pause(reply.retry_after, clock.now())
        raise ChannelDownError(f"The chat server answered with {answer}.", until=until)
    if reply.status < 400:
        raise RefusedError(f"The chat server redirects elsewhere, with {answer}.")
    raise RefusedError(f"The chat server refused the post with {answer}.")


def try_server(settings: ChatSettings) -> None:
    """Only asks for its front page: some bridges post whatever reaches the webhook itself."""
    _exchange("HEAD", urljoin(settings.webhook_url.get_secret_value(), "/"), None, settings)


def _exchange(method: str, address: str, body: bytes | None, settings: ChatSettings) -> _Reply:
    # With these handlers alone, it follows no redirect and takes any status as a reply.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), _TimelyHandler()):
        opener.add_handler(handler)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": current_settings(AppSettings).user_agent,
    }
    call = request.Request(address, body, headers, method=method)  # noqa: S310
    try:
        with opener.open(call, timeout=settings.timeout_seconds) as response:
            text = ""
            with suppress(OSError, HTTPException):  # The status has told us what matters.
                text = response.read1(MAX_REPLY_BYTES).decode(errors="replace").strip()
            return _Reply(response.status, response.headers.get("Retry-After", ""), text)
    except (OSError, HTTPException, ValueError) as error:
        fault = _describe(getattr(error, "__context__", None) or error)
    # Raised out here, or the original, which may quote the address, would be chained to it.
    raise ChannelDownError(f"The chat server {fault}.")


def _describe(error: BaseException) -> str:
    match error:
        case TimeoutError():
            return "did not answer in time"
        case ssl.SSLCertVerificationError():
            return "has a certificate that cannot be verified"
        case ssl.SSLError():
            return "does not speak TLS on that port"
        case _:
            return "cannot be reached, or dropped the connection"
