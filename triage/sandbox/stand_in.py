"""The base class of the fake servers: a loopback port, recorded requests and injected faults."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from threading import RLock
from typing import Self
from wsgiref.types import StartResponse, WSGIEnvironment

from triage.sandbox.intercepts import Intercept, SeenRequest
from triage.sandbox.listener import HOST, Listener

REQUESTS_KEPT = 10_000
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)


class StandIn(ABC):
    """A server at `url`, from `start` to `stop` or inside a `with` block.

    Started again after a stop, it comes back on the same port.
    """

    def __init__(self, port: int) -> None:
        #: The latest requests, oldest first.
        self.requests: deque[SeenRequest] = deque(maxlen=REQUESTS_KEPT)
        self._port = port
        self._listener: Listener | None = None
        self._intercepts: list[Intercept] = []
        self._lock = RLock()

    @property
    def url(self) -> str:
        if not self._port:
            raise RuntimeError("The sandbox has no URL until it is started.")
        return f"http://{HOST}:{self._port}"

    def start(self) -> Self:
        """Start listening. Raise `OSError` if the port is taken."""
        if self._listener is None:
            self._listener = Listener(self._port, self._serve)
            self._port = self._listener.server_port
        return self

    def stop(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def clear_intercepts(self) -> None:
        with self._lock:
            self._intercepts.clear()

    def _add(self, intercept: Intercept) -> Intercept:
        with self._lock:
            self._intercepts.append(intercept)
        return intercept

    def _record(self, seen: SeenRequest) -> Intercept | None:
        """Record the request, and return the oldest intercept that acts on it."""
        with self._lock:
            self.requests.append(seen)
            return next((it for it in self._intercepts if it.claim(seen)), None)

    @abstractmethod
    def _serve(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]: ...
