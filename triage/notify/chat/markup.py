"""Text that Slack and Mattermost both show as it is. Pure.

They share no escape: Slack knows no backslash, and Mattermost ignores `mrkdwn: false`. But neither
formats the inside of a code span.
"""

import html
import re

from triage.text import shortened

# Both read `<!channel>` and `<address|label>` even in a code span, where Mattermost would show
# Slack's `&lt;` as it is spelt. So these become characters that look like them.
_LOOKALIKES = str.maketrans("<>`", "\u2039\u203a'")
# Where a mention, an entity or an address would start.
_SEAM = re.compile(r"(?<=[@&])(?=\S)|(?<=:)(?=//)|(?<=\w\.)(?=[^\W\d])")
_ZERO_WIDTH_SPACE = "\u200b"

_PART = re.compile(r"<([^|<>]+)\|([^<>]+)>|`([^`]+)`|(\n)|[^<`\n]+|.")


def literal(text: str) -> str:
    """One line of up to 120 characters, which formats, links and mentions nothing."""
    line = shortened(text, 120).translate(_LOOKALIKES)
    return f"`{_SEAM.sub(_ZERO_WIDTH_SPACE, line)}`" if line else ""


def link(address: str, label: str) -> str:
    """Both are our own."""
    return f"<{address}|{label}>"


def as_html(text: str) -> str:
    """The same post for Matrix, whose bridge reads `text` as Markdown and so knows no such link."""
    return _PART.sub(_part_as_html, text)


def _part_as_html(part: re.Match[str]) -> str:
    address, label, code, newline = part.groups()
    if address:
        return f'<a href="{html.escape(address)}">{html.escape(label)}</a>'
    if code:
        return f"<code>{html.escape(code)}</code>"
    return "<br>" if newline else html.escape(part[0])
