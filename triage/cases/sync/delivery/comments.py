"""Formats our comments and descriptions for Bugzilla, and recognizes them later by their key."""

import re
from collections.abc import Collection, Iterable

from triage.cases.intents import NewBug
from triage.cases.schemes.scheme import Scheme
from triage.lib.text import escape_markdown, without_direction_controls
from triage.trackers.bugzilla.values import Comment

_REFERENCE = re.compile(r"^\(Perf Triage ref ([0-9a-f]+)\)$", re.MULTILINE)


def format_comment(text: str, key: str, *, markdown: bool) -> str:
    """Return the comment as it is sent, ending in the key by which a retry finds it."""
    body = escape_markdown(text) if markdown else without_direction_controls(text)
    return f"{body}\n\n(Perf Triage ref {key})"


def format_description(bug: NewBug, key: str, *, markdown: bool) -> str:
    """Return a new bug's description. The table is indented, so Markdown shows it verbatim."""
    widths = [max(map(len, column)) for column in zip(*bug.table, strict=True)]
    rows = ("    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in bug.table)
    opening = escape_markdown(bug.opening) if markdown else bug.opening
    parts = [opening, "\n".join(rows), format_comment(bug.closing, key, markdown=markdown)]
    return without_direction_controls("\n\n".join(filter(None, parts)))


def group_hint(scheme: Scheme) -> str:
    """Return a hint to add to a refusal, since Bugzilla does not name the missing permission."""
    return f"Setting {scheme.field} takes an account in the group {scheme.group}."


def find_own_comments(comments: Iterable[Comment], keys: Collection[str]) -> dict[str, Comment]:
    """Return our comments by key. Only the first with a key is ours; later ones are copies."""
    found: dict[str, Comment] = {}
    for comment in comments:
        references = _REFERENCE.findall(comment.text)
        if references and references[-1] in keys:
            found.setdefault(references[-1], comment)
    return found
