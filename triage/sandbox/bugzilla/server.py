"""Serves the fake Bugzilla over HTTP, with the faults that only it supports."""

from datetime import datetime
from functools import cache
from wsgiref.types import WSGIEnvironment

from werkzeug import Request, Response

from triage.sandbox.bugzilla.app import create_app
from triage.sandbox.bugzilla.context import OVERLAP_KEY, SITE_KEY
from triage.sandbox.bugzilla.site import BugzillaSite
from triage.sandbox.fake_server import FakeServer, Intercept

# Compiling the routes takes longer than starting a server, so all sandboxes share them.
_shared_app = cache(create_app)


class Sandbox(FakeServer):
    """A fake Bugzilla server on the loopback interface."""

    max_body_bytes = 20_000_000

    def __init__(self, site: BugzillaSite, port: int = 0) -> None:
        super().__init__(port)
        self.site = site
        self._delayed: list[tuple[datetime, WSGIEnvironment]] = []

    def catch_up(self) -> None:
        """Handle the `apply_after` requests that are now due. Every new request calls this."""
        with self._lock:
            self._delayed.sort(key=lambda delayed: delayed[0])
            while self._delayed and self._delayed[0][0] <= self.site.now():
                Response.from_app(_shared_app(), self._delayed.pop(0)[1], buffered=True)

    def _record(self, request: Request) -> Intercept | None:
        request.environ[SITE_KEY] = self.site
        with self._lock:
            self.catch_up()
            if intercept := super()._record(request):
                request.environ[OVERLAP_KEY] = intercept.overlap
                if intercept.apply_after is not None:
                    due = self.site.now() + intercept.apply_after
                    self._delayed.append((due, dict(request.environ)))
        return intercept

    def _handle(self, environ: WSGIEnvironment, intercept: Intercept | None) -> Response:
        if intercept and intercept.apply_after is not None:
            raise ConnectionAbortedError  # `catch_up` handles it later.
        return Response.from_app(_shared_app(), environ, buffered=True)
