"""Serves the fake Bugzilla over HTTP, records requests, and lets tests inject faults."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import cache
from io import BytesIO
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from pydantic_core import from_json
from werkzeug import Request, Response
from werkzeug.datastructures import Headers
from werkzeug.exceptions import RequestEntityTooLarge

from triage.sandbox.bugzilla.app import create_app
from triage.sandbox.bugzilla.context import OVERLAP_KEY, SITE_KEY
from triage.sandbox.bugzilla.site import BugzillaSite
from triage.sandbox.bugzilla.values import Json
from triage.sandbox.fake_server import CannedReply, FakeServer, Intercept, SeenRequest

MAX_BODY_BYTES = 20_000_000

# Compiling the routes takes longer than starting a server, so all sandboxes share them.
_shared_app = cache(create_app)


class Sandbox(FakeServer):
    """A fake Bugzilla server on the loopback interface."""

    def __init__(self, site: BugzillaSite, port: int = 0) -> None:
        super().__init__(port)
        self.site = site
        self._delayed: list[tuple[datetime, WSGIEnvironment]] = []

    def intercept(
        self,
        method: str,
        path_regex: str,
        *,
        times: int | None = 1,
        skip: int = 0,
        when: Callable[[SeenRequest], object] | None = None,
        before: Callable[[], object] | None = None,
        overlap: Callable[[], object] | None = None,
        respond: CannedReply | None = None,
        lose_reply: bool = False,
        apply_after: timedelta | None = None,
        rewrite: Callable[[Json], object] | None = None,
    ) -> Intercept:
        """Act on the next `times` matching requests (None: on all), after letting `skip` pass.

        `before` runs just before the request is handled. `overlap` runs inside a bug update,
        between its load and its save, so that the update undoes what it does with `Site.edit`.
        `respond` is `(status, text)` or `(status, text, headers)`, and is sent instead of
        handling the request. `lose_reply` handles it and hangs up. `rewrite` changes the JSON
        reply in place. With `apply_after`, the request is handled that much later by the site's
        clock (see `catch_up`), whatever `respond` said; without `respond`, the client is cut off.
        Of several intercepts that match a request, the oldest acts.
        """
        shared = method, path_regex, times, skip, when, before, respond, lose_reply
        return self._add(Intercept(*shared, overlap, apply_after, rewrite))

    def catch_up(self) -> None:
        """Handle the `apply_after` requests that are now due. Every new request calls this."""
        with self._lock:
            self._delayed.sort(key=lambda delayed: delayed[0])
            while self._delayed and self._delayed[0][0] <= self.site.now():
                Response.from_app(_shared_app(), self._delayed.pop(0)[1], buffered=True)

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return RequestEntityTooLarge()(environ, start_response)
        seen = _to_seen_request(request)
        environ |= {"wsgi.input": BytesIO(request.get_data()), SITE_KEY: self.site}
        with self._lock:
            self.catch_up()
            intercept = self._record(seen)
            if intercept is not None and intercept.apply_after is not None:
                delayed = environ | {OVERLAP_KEY: intercept.overlap}
                self._delayed.append((self.site.now() + intercept.apply_after, delayed))
        app = _shared_app() if intercept is None else _apply_intercept(intercept, environ)
        return app(environ, start_response)


def _to_seen_request(request: Request) -> SeenRequest:
    body: Any
    try:
        body = from_json(request.get_data())
    except ValueError:
        body = None
    query = request.args.to_dict(flat=False)
    return SeenRequest(request.method, request.path, query, Headers(request.headers), body)


def _apply_intercept(intercept: Intercept, environ: WSGIEnvironment) -> Response:
    if intercept.before is not None:
        intercept.before()
    if intercept.respond is not None:
        response = _canned_response(*intercept.respond)
    elif intercept.apply_after is not None:
        raise ConnectionAbortedError
    else:
        environ[OVERLAP_KEY] = intercept.overlap
        response = Response.from_app(_shared_app(), environ, buffered=True)
    if intercept.lose_reply:
        # The WSGI server treats this as a disconnect, and closes without a response.
        raise ConnectionAbortedError
    if intercept.rewrite is not None:
        reply = json.loads(response.get_data())
        intercept.rewrite(reply)
        response.set_data(json.dumps(reply))
    return response


def _canned_response(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    response = Response(
        text, status, mimetype="application/json" if text[:1] == "{" else "text/html"
    )
    response.headers.update(headers or {})
    return response
