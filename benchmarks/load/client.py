"""One person, who reads pages and sends their forms over HTTP without a pause."""

import re
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import requests

PAGES = ("/", "/review", "/bugs", "/pool", "/insights")
_PATIENCE_SECONDS = 120
_MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class Action:
    """An action that the server acknowledged. Its text is unique, or empty for logged time."""

    form: str
    bug_id: int
    text: str


@dataclass
class Tally:
    page_seconds: list[float] = field(default_factory=list)
    action_seconds: list[float] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class UnexpectedAnswerError(Exception):
    pass


class Client:
    def __init__(self, origin: str, invitation: str) -> None:
        self._origin, self._session, self._tally = origin, requests.Session(), Tally()
        self._session.trust_env = False  # No proxy.
        path = urlsplit(invitation).path
        self._post(path, self._get(path), password=secrets.token_urlsafe())

    def close(self) -> None:
        self._session.close()

    def work(self, bug_ids: list[int], seconds: float, tally: Tally) -> None:
        """Analyze and approve the bugs, spread over the time; in between, log time on them."""
        self._tally, began = tally, time.monotonic()
        steps = [(form, bug_id) for bug_id in bug_ids for form in ("analysis", "approval")]
        taken = 0
        for turn in range(_MAX_ROUNDS):
            progress = (time.monotonic() - began) / seconds
            if turn and progress >= 1:
                return
            is_due = taken < len(steps) and taken <= progress * len(steps)
            form, bug_id = steps[taken] if is_due else ("time", bug_ids[turn % len(bug_ids)])
            taken += is_due
            try:
                self._get(PAGES[(turn + bug_id) % len(PAGES)])
                self._act(form, bug_id)
            except (requests.RequestException, UnexpectedAnswerError) as error:
                tally.errors.append(str(error))

    def _act(self, form: str, bug_id: int) -> None:
        text = "" if form == "time" else f"This is the {form} of {bug_id}."
        fields = {
            "analysis": {"component": "Core::Layout", "priority": "p1", "next_steps": text},
            "approval": {"priority": "p1", "note": text},
            "time": {"duration": "5m"},
        }
        self._post(f"/bugs/{bug_id}/{form}", self._get(f"/bugs/{bug_id}"), **fields[form])
        self._tally.actions.append(Action(form, bug_id, text))

    def _get(self, path: str) -> str:
        return self._request("GET", path, 200, self._tally.page_seconds).text

    def _post(self, path: str, page: str, **typed: str) -> None:
        hidden = dict(re.findall(r'name="(csrf_token|form_key|seen)"[^>]* value="([^"]*)"', page))
        self._request("POST", path, 302, self._tally.action_seconds, hidden | typed)

    def _request(
        self, method: str, path: str, status: int, times: list[float], data: dict | None = None
    ) -> requests.Response:
        began = time.monotonic()
        response = self._session.request(
            method, self._origin + path, data=data, timeout=_PATIENCE_SECONDS, allow_redirects=False
        )
        times.append(time.monotonic() - began)
        if response.status_code != status or "/sign-in" in response.headers.get("Location", ""):
            raise UnexpectedAnswerError(f"{method} {path} got HTTP {response.status_code}.")
        return response
