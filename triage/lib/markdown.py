"""Quotes untrusted text as code in a forge's Markdown, so that it cannot become markup."""

import re

from triage.lib.text import DIRECTION_CONTROLS, one_line, printable

# Parsers disagree on whether such a pipe ends a cell, so we insert a zero-width space.
_BACKSLASH_AND_PIPE = re.compile(r"(?<=\\)(?=\|)")


def code_span(text: str) -> str:
    """Return a one-line code span, which cannot mention or link and is safe in a table.

    Outside a table, a pipe shows with the backslash that a cell needs before it.
    """
    line = one_line(DIRECTION_CONTROLS.sub("\ufffd", text))
    line = _BACKSLASH_AND_PIPE.sub("\u200b", line).replace("|", r"\|")
    ticks = "`" * (_longest_ticks(line) + 1)
    padding = " " if "`" in line or line.endswith("\\") else ""
    return f"{ticks}{padding}{line or ' '}{padding}{ticks}"


def code_block(text: str, language: str = "") -> str:
    """Return a code block that `text` cannot close. Place it at the start of a line."""
    body = printable(text).rstrip("\n")
    fence = "`" * max(_longest_ticks(body) + 1, 3)
    name = re.sub(r"[^\w+-]", "", language)
    return f"{fence}{name}\n{body}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
