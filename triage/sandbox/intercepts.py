"""Faults that a test can inject between a client and a fake server."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from werkzeug.datastructures import Headers

CannedReply = tuple[int, str] | tuple[int, str, Mapping[str, str]]


@dataclass(frozen=True)
class SeenRequest:
    method: str
    path: str
    query: dict[str, list[str]]
    #: Names are looked up in any case.
    headers: Headers
    #: The parsed JSON, or None.
    body: Any


@dataclass(eq=False)
class Intercept:
    """One fault, as `Sandbox.intercept` describes it."""

    method: str
    path_regex: str
    times: int | None
    skip: int
    when: Callable[[SeenRequest], object] | None
    before: Callable[[], object] | None
    respond: CannedReply | None
    lose_reply: bool
    overlap: Callable[[], object] | None = None
    apply_after: timedelta | None = None
    rewrite: Callable[[dict[str, Any]], object] | None = None
    #: How many requests it has acted on.
    hits: int = 0
    _removed: bool = False

    def remove(self) -> None:
        self._removed = True

    def claim(self, request: SeenRequest) -> bool:
        """Return whether to act on this request, and count it if so."""
        if self._removed or self.hits == self.times or not self._matches(request):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True

    def _matches(self, request: SeenRequest) -> bool:
        if request.method != self.method.upper() or not re.fullmatch(self.path_regex, request.path):
            return False
        return self.when is None or bool(self.when(request))
