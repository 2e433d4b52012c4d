"""A running stand-in with a clock that tests set, and a bare HTTP client for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import requests

from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

BOT = "bot@example.org"
ALICE = "alice@example.org"
BOB = "bob@example.org"
#: Rita reports the bugs and Otto passes by. Neither is in any group.
RITA = "rita@example.org"
OTTO = "otto@example.org"
GONE = "gone@example.org"
ADMIN = "admin@example.org"
START = "2030-01-07T09:00:00Z"


class Rig:
    def __init__(self, http: requests.Session, *, mozilla: bool) -> None:
        self.http = http
        self.time = datetime(2030, 1, 7, 9, tzinfo=UTC)
        self.site = BugzillaSite(mozilla=mozilla, now=lambda: self.time)
        self.server = FakeBugzilla(self.site)

    @classmethod
    @contextmanager
    def running(cls, *, mozilla: bool = False) -> Iterator[Self]:
        with requests.Session() as http:
            http.trust_env = False
            rig = cls(http, mozilla=mozilla)
            with rig.server:
                yield rig

    def furnish(self) -> None:
        for login in (BOT, ALICE, BOB):
            self.site.add_user(login, login.partition("@")[0].title())
        self.site.add_user(RITA, groups=())
        self.site.add_user(OTTO, groups=())
        self.site.add_user(GONE, disabled=True)
        self.site.add_user(ADMIN, groups=["admin"])
        self.site.add_component("Engine", "Speed")
        self.site.add_component("Engine", "Paint", default_assignee=ALICE, default_cc=[BOB])
        self.site.add_component("Shell", "Tabs")

    def tick(self, seconds: float = 1) -> None:
        self.time += timedelta(seconds=seconds)

    def seed(self, **fields: Any) -> int:
        defaults = {"product": "Engine", "component": "Speed", "creator": RITA}
        return self.site.add_bug(**defaults | fields)

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        return self.http.request(method, self.server.url + path, timeout=10, **options)

    def get(self, path: str, by: str | None = BOT, **query: Any) -> requests.Response:
        return self.send("GET", f"/rest/{path}", params=_key(by) | query)

    def post(self, path: str, by: str | None = BOT, **body: Any) -> requests.Response:
        return self.send("POST", f"/rest/{path}", params=_key(by), json=body)

    def put(self, bug_id: int, by: str | None = BOT, **body: Any) -> requests.Response:
        return self.send("PUT", f"/rest/bug/{bug_id}", params=_key(by), json=body)

    def find(self, **query: Any) -> list[int]:
        return [bug["id"] for bug in self.get("bug", **query).json()["bugs"]]

    def change(self, bug_id: int, by: str = BOT, **body: Any) -> dict[str, tuple[str, str]]:
        """Update a bug, and return the removed and added text by field."""
        changes = self.put(bug_id, by, **body).json()["bugs"][0]["changes"]
        return {name: (change["removed"], change["added"]) for name, change in changes.items()}


def refusal(response: requests.Response) -> tuple[int, int | None]:
    return response.status_code, response.json().get("code")


def needinfo(requestee: str, **more: Any) -> list[dict[str, Any]]:
    return [{"name": "needinfo", "status": "?", "requestee": requestee, **more}]


def _key(login: str | None) -> dict[str, Any]:
    return {"Bugzilla_api_key": f"sandbox-{login}"} if login else {}
