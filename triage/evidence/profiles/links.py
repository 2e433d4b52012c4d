"""Parses links to the Firefox Profiler and its predecessors."""

import re
from typing import NamedTuple

VIEWER = "https://profiler.firefox.com"

_STORED = re.compile(
    r"https?://(?:(?:profiler\.firefox\.com|perf-html\.io)/public/|cleopatra\.io/#report=)"
    r"(?P<token>[a-z0-9]{1,100})(?:[/?&#]|$)",
    re.IGNORECASE | re.ASCII,
)
_SHORT = re.compile(
    r"https?://(?P<host>share\.firefox\.dev|perfht\.ml)/(?P<id>[\w-]{1,100})",
    re.IGNORECASE | re.ASCII,
)


class LinkTarget(NamedTuple):
    """The target of a link. Both fields are empty for an arbitrary URL or an unstored profile."""

    # The profile's ID in the Firefox Profiler's storage.
    token: str = ""
    # A short link, which has to be expanded first.
    short: str = ""


def parse_link(link: str) -> LinkTarget:
    if stored := _STORED.match(link):
        return LinkTarget(token=stored["token"])
    if short := _SHORT.fullmatch(link):
        return LinkTarget(short=f"https://{short['host'].lower()}/{short['id']}")
    return LinkTarget()


def viewer_url_for(token: str) -> str:
    return f"{VIEWER}/public/{token}/"
