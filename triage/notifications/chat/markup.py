"""Escapes text so that both Slack and Mattermost show it literally.

They share no escape syntax: Slack has no backslash escape, and Mattermost ignores `mrkdwn: false`.
But neither formats the inside of a code span.
"""

import html
import re

from triage.lib.text import shorten

# Both parse `<!channel>` and `<url|label>` even in a code span, where Mattermost would show Slack's
# `&lt;` literally. So these characters are replaced with lookalikes.
_LOOKALIKES = str.maketrans("<>`", "\u2039\u203a'")
# The places where a mention, an HTML entity or a URL would start.
_BREAK_POINT = re.compile(r"(?<=[@&])(?=\S)|(?<=:)(?=//)|(?<=\w\.)(?=[^\W\d])")
_ZERO_WIDTH_SPACE = "\u200b"

_PART = re.compile(r"<([^|<>]+)\|([^<>]+)>|`([^`]+)`|(\n)|[^<`\n]+|.")


def literal(text: str) -> str:
    """Return one line of up to 120 characters that triggers no formatting, link or mention."""
    line = shorten(text, 120).translate(_LOOKALIKES)
    return f"`{_BREAK_POINT.sub(_ZERO_WIDTH_SPACE, line)}`" if line else ""


def link(url: str, label: str) -> str:
    """Return a link. Neither argument is escaped, so pass only trusted text."""
    return f"<{url}|{label}>"


def as_html(text: str) -> str:
    """Convert a post to HTML for Matrix, whose bridge parses `text` as Markdown, not as Slack's."""
    return _PART.sub(_part_as_html, text)


def _part_as_html(part: re.Match[str]) -> str:
    url, label, code, newline = part.groups()
    if url:
        return f'<a href="{html.escape(url)}">{html.escape(label)}</a>'
    if code:
        return f"<code>{html.escape(code)}</code>"
    return "<br>" if newline else html.escape(part[0])
