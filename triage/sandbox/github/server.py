"""Serves the fake GitHub over HTTP, records requests, and lets tests inject faults."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from io import BytesIO
from typing import Self
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from joserfc.jwk import RSAKey
from pydantic import TypeAdapter
from werkzeug import Request, Response
from werkzeug.datastructures import Headers
from werkzeug.exceptions import RequestEntityTooLarge

from triage.lib.assets import asset_path
from triage.sandbox.fake_server import CannedReply, FakeServer, Intercept, SeenRequest
from triage.sandbox.github import accounts, pages, reads, writes
from triage.sandbox.github.model import (
    APP_ID,
    BOT,
    SITE_KEY,
    TOKEN,
    WEBHOOK_SECRET,
    Contents,
    GitHubSite,
)
from triage.sandbox.github.repository import FakeRepository
from triage.sandbox.github.serializers import Json

MAX_BODY_BYTES = 1_000_000

_SAVED = TypeAdapter(dict[str, Contents])


@cache
def shared_app() -> Flask:
    """Return a stateless application. Each request carries its site in the WSGI environment."""
    app = Flask(__name__, template_folder=asset_path("templates"), static_folder=None)
    for module in (accounts, reads, writes, pages):
        app.register_blueprint(module.blueprint)
    app.register_error_handler(404, lambda _error: ({"message": "Not Found"}, 404))
    return app


class FakeGitHub(FakeServer):
    """A fake GitHub Enterprise Server on the loopback interface."""

    def __init__(self, now: Callable[[], datetime], port: int = 0) -> None:
        super().__init__(port)
        self.site = GitHubSite(now)

    @property
    def settings(self) -> Json:
        """The `[forge]` section for the bot's token, without repositories."""
        return self._common_settings() | {"token": TOKEN}

    def app_settings(self) -> Json:
        """Return the `[forge]` section for an app that is installed on every repository."""
        self.site.app_key = self.site.app_key or RSAKey.generate_key(2048)
        pem = self.site.app_key.as_pem(private=True).decode()
        return self._common_settings() | {"app_id": APP_ID, "private_key": pem}

    def _common_settings(self) -> Json:
        return {"kind": "github", "url": self.url, "bot": BOT, "webhook_secret": WEBHOOK_SECRET}

    def start(self) -> Self:
        self.site.url = super().start().url
        return self

    def add_repository(self, name: str) -> FakeRepository:
        """Add a repository with one commit on `main`, and write access for the bot."""
        with self.site.lock:
            self.site.repositories[name.lower()] = Contents(name, len(self.site.repositories) + 1)
            repository = self.repository(name)
            repository.commit()
            repository.grant(BOT, "write")
        return repository

    def repository(self, name: str) -> FakeRepository:
        return FakeRepository(self.site, name.lower())

    def dump(self) -> str:
        """Return the repositories as JSON for `restore`."""
        with self.site.lock:
            return _SAVED.dump_json(self.site.repositories).decode()

    def restore(self, saved: str) -> None:
        with self.site.lock:
            self.site.repositories = _SAVED.validate_json(saved)

    def intercept(
        self,
        method: str,
        path_regex: str,
        *,
        times: int | None = 1,
        skip: int = 0,
        when: Callable[[SeenRequest], object] | None = None,
        before: Callable[[], object] | None = None,
        respond: CannedReply | None = None,
        lose_reply: bool = False,
    ) -> Intercept:
        """Inject a fault as the fake Bugzilla does. Match the whole path, from `/api/v3`."""
        return self._add(
            Intercept(method, path_regex, times, skip, when, before, respond, lose_reply)
        )

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return RequestEntityTooLarge()(environ, start_response)
        environ |= {"wsgi.input": BytesIO(request.get_data()), SITE_KEY: self.site}
        query, body = request.args.to_dict(flat=False), request.get_json(silent=True)
        seen = SeenRequest(request.method, request.path, query, Headers(request.headers), body)
        intercept = self._record(seen)
        if intercept and intercept.before:
            intercept.before()
        if intercept and intercept.respond:
            response = _canned_response(*intercept.respond)
        else:
            with self.site.lock:
                response = Response.from_app(shared_app(), environ, buffered=True)
        if intercept and intercept.lose_reply:
            # The WSGI server treats this as a disconnect, and closes without a response.
            raise ConnectionAbortedError
        return response(environ, start_response)


def _canned_response(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(text, status, dict(headers or {}), mimetype="application/json")
