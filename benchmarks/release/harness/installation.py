"""A throwaway installation of either version, with a fake Bugzilla in this process."""

import csv
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests

from benchmarks.release.harness.versions import Version
from tests.support.database import new_database
from tests.support.team import ALICE, BOB, CORY, KEY, TESS, as_toml, populate_site
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

Row = Mapping[str, object]

ROSTER: list[Row] = [
    {"name": "Alice", "email": ALICE, "role": "profiler", "capacity": 20},
    {"name": "Bob", "email": BOB, "role": "profiler", "capacity": 20},
    {"name": "Tess", "email": TESS, "role": "triager"},
    {"name": "Cory", "email": CORY, "role": "admin"},
]
PATIENCE_SECONDS = 600

# The limits stay on, so that their cost is measured.
_RATE_LIMITS = {f"{kind}_requests_per_minute": 10**7 for kind in ("api", "page", "public")}


class Browser(requests.Session):
    """Takes paths in place of URLs."""

    def __init__(self, origin: str) -> None:
        super().__init__()
        self.origin, self.trust_env = origin, False  # No proxy.

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        options.setdefault("timeout", PATIENCE_SECONDS)
        return super().request(method, self.origin + url, **options)

    def page(self, path: str) -> str:
        return _require(200, self.get(path, allow_redirects=False)).text

    def submit(self, path: str, page: str, **typed: str) -> None:
        """Post a form of the page, and do not follow the redirect."""
        hidden = dict(re.findall(r'name="(csrf_token|form_key|seen)"[^>]* value="([^"]*)"', page))
        _require(302, self.post(path, data=hidden | typed, allow_redirects=False))

    def act(self, path: str, **body: object) -> None:
        """Post to the API."""
        if not (response := self.post(path, json=body)).ok:
            raise RuntimeError(f"{path} answered {response.status_code}: {response.text}")


@dataclass
class Installation:
    version: Version
    folder: Path
    sandbox: FakeBugzilla
    settings: dict[str, dict[str, object]]

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    @property
    def origin(self) -> str:
        return str(self.settings["app"]["base_url"])

    def configure(self, **sections: Row) -> None:
        for name, values in sections.items():
            self.settings.setdefault(name, {}).update(values)
        self.config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{k} = {as_toml(v)}\n" for k, v in values.items())
                for name, values in self.settings.items()
            )
        )

    def command(self, *arguments: object) -> list[str]:
        return list(map(str, (self.version.command, "--config", self.config, *arguments)))

    def run(self, *arguments: object) -> str:
        """Run a command, and return its output."""
        done = subprocess.run(
            self.command(*arguments), cwd=self.folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{arguments} failed: {done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout.strip()

    def write_roster(self, rows: Sequence[Row]) -> Path:
        """Write a roster file, and give its people accounts in Bugzilla."""
        file = self.folder / "roster.csv"
        with file.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list({column: 0 for row in rows for column in row}))
            writer.writeheader()
            writer.writerows(rows)
        for email in {row["email"] for row in rows} - {row["email"] for row in ROSTER}:
            self.sandbox.site.add_user(email)
        return file

    @contextmanager
    def serving(self, *options: object, port: int | None = None) -> Iterator[int]:
        """Run `triage serve`, by default at `origin`, and yield its process id."""
        origin = f"http://127.0.0.1:{port}" if port else self.origin
        command = self.command("serve", "--port", origin.rpartition(":")[2], *options)
        with running_server(command, f"{origin}/health/live", self.folder) as process_id:
            yield process_id

    def browser(self, email: str | None = None) -> Browser:
        """Return a stranger's browser or a member's, which ends that member's other sessions."""
        browser = Browser(self.origin)
        if email:
            link = re.search(r"http://\S+", self.run("user", "invite", email, "--print"))[0]
            path = link.removeprefix(self.origin)
            browser.submit(path, browser.page(path), password=secrets.token_urlsafe())
        return browser

    def program(self, token: str) -> Browser:
        """Return a client of the API, for a token from `token create` or `system add`."""
        client = Browser(f"{self.origin}/api/v1")
        client.headers["Authorization"] = f"Bearer {token}"
        return client


@contextmanager
def installed(
    version: Version,
    roster: Sequence[Row] = ROSTER,
    *,
    database: str | None = None,
    **sections: Row,
) -> Iterator[Installation]:
    """Set it up on SQLite, or under .ci/with-postgresql on that unless `database` is "sqlite"."""
    populate_site(site := BugzillaSite())
    with (
        TemporaryDirectory() as folder,
        new_database(Path(folder), kind=database) as url,
        FakeBugzilla(site) as sandbox,
    ):
        app = {"secret_key": secrets.token_hex(), "database_url": url, **_RATE_LIMITS}
        settings = {
            "app": app | {"base_url": f"http://127.0.0.1:{free_port()}"},
            "bugzilla": {"url": sandbox.url, "api_key": KEY, "write": True, "max_writes": 10**6},
            "profiles": {"allowed_hosts": []},
        }
        installation = Installation(version, Path(folder), sandbox, settings)
        installation.configure(**sections)
        installation.run("init")
        if roster:
            installation.run("pool", "import", installation.write_roster(roster))
        yield installation


@contextmanager
def running_server(command: Sequence[str], url: str, folder: Path) -> Iterator[int]:
    """Start the command, wait until the URL answers, and yield the process id."""
    log = folder / f"server-{secrets.token_hex(4)}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
        Browser("") as client,
    ):
        try:
            while not _answers(client, url):
                if process.poll() is not None:
                    raise RuntimeError(f"The server ended: {log.read_text()}")
                time.sleep(0.1)
            client.close()
            yield process.pid
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def process_tree(process_id: int) -> list[int]:
    """Return the process and its descendants."""
    files = Path(f"/proc/{process_id}/task").glob("*/children")
    children = (int(child) for file in files for child in file.read_text().split())
    return [process_id, *(each for child in children for each in process_tree(child))]


def _answers(client: Browser, url: str) -> bool:
    try:
        return client.get(url).ok
    except requests.ConnectionError:
        return False


def _require(status: int, response: requests.Response) -> requests.Response:
    if response.status_code != status or "/sign-in" in response.headers.get("Location", ""):
        raise RuntimeError(f"{response.url} answered {response.status_code}.")
    return response
