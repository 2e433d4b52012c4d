"""The URLs of a pull request's pages. A signed URL gives access to anyone who has it."""

import hmac

from triage.core.settings import AppSettings, current_settings
from triage.pulls.models import PullRequest


def signature(name: str) -> str:
    secret = current_settings(AppSettings).secret_key.get_secret_value().encode()
    return hmac.new(secret, f"pull {name}".encode(), "sha256").hexdigest()[:32]


def signed_link_key(pull: PullRequest) -> str | None:
    return signature(pull.name) if pull.settings and pull.settings.signed_links else None


def is_valid_key(pull: PullRequest, key: str) -> bool:
    valid = signed_link_key(pull)
    return valid is not None and hmac.compare_digest(key.encode(errors="replace"), valid.encode())


def members_link(pull: PullRequest) -> str:
    return current_settings(AppSettings).link(f"/pulls/{pull.id}")


def shared_link(pull: PullRequest, path: str = "") -> str:
    """Return the URL to post on the forge, whose readers may not be members."""
    return members_link(pull) + path + (f"?key={key}" if (key := signed_link_key(pull)) else "")


def guide_link(guide: str) -> str:
    return current_settings(AppSettings).link(f"/guides/{guide}")
