"""Parses a bug number or bug URL that a person typed."""

import re

from triage.lib.text import MAX_ID


def parse_bug_number(text: str, site_url: str) -> int | None:
    """Parse `123`, `bug 123`, `#123`, or the URL of a bug on this site."""
    site = re.escape(site_url.partition("://")[2])
    link = rf"(?:https?://)?{site}/(?:show_bug\.cgi\?id=)?"
    pattern = rf"(?:{link}|(?:bug ?)?#?)(\d{{1,10}})(?:#c\d+)?"
    match = re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.ASCII)
    return int(match[1]) if match and 0 < int(match[1]) <= MAX_ID else None
