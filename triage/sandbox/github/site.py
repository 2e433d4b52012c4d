"""The fake GitHub's shared state and fixed credentials."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import RLock

from joserfc.jwk import RSAKey

from triage.sandbox.github.model import Contents

SITE_KEY = "sandbox.github"
API = "/api/v3"
BOT = "perf-bot"
APP_ID = "4242"
# These are valid only on the fake server.
TOKEN = "sandbox-token-of-the-perf-bot"  # noqa: S105
WEBHOOK_SECRET = "sandbox-secret-of-the-webhook"  # noqa: S105

# What docs/forges.md asks for, and no more.
RIGHTS = {
    "actions": "write",
    "contents": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}


@dataclass(frozen=True)
class IssuedToken:
    repositories: frozenset[str]
    expires_at: datetime


@dataclass
class GitHubSite:
    clock: Callable[[], datetime]
    url: str = ""
    webhook_url: str | None = None
    # By their names in lower case.
    repositories: dict[str, Contents] = field(default_factory=dict)
    rights: dict[str, str] = field(default_factory=RIGHTS.copy)
    # An Enterprise Server in this mode shows nothing without a sign-in.
    is_in_private_mode: bool = False
    app_key: RSAKey | None = None
    installation_tokens: dict[str, IssuedToken] = field(default_factory=dict)
    lock: RLock = field(default_factory=RLock)

    def now(self) -> datetime:
        return self.clock().astimezone(UTC).replace(microsecond=0)
