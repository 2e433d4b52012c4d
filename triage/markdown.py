"""Puts others' text into a forge's Markdown, where it must stay text. Pure."""

import re

from triage.text import DIRECTION_CONTROLS, one_line, printable

# Parsers disagree on whether such a pipe ends a cell, so a zero-width space parts the two.
_BACKSLASH_AND_PIPE = re.compile(r"(?<=\\)(?=\|)")


def code(text: str) -> str:
    """A code span on one line, in which nothing mentions or links. It may stand in a table.

    Outside a table, a pipe shows with the backslash that a cell needs before it.
    """
    line = one_line(DIRECTION_CONTROLS.sub("\ufffd", text))
    line = _BACKSLASH_AND_PIPE.sub("\u200b", line).replace("|", r"\|")
    ticks = "`" * (_longest_ticks(line) + 1)
    padding = " " if "`" in line or line.endswith("\\") else ""
    return f"{ticks}{padding}{line or ' '}{padding}{ticks}"


def fenced(text: str, language: str = "") -> str:
    """A code block that `text` cannot end. It must start at the start of a line."""
    body = printable(text).rstrip("\n")
    fence = "`" * max(_longest_ticks(body) + 1, 3)
    name = re.sub(r"[^\w+-]", "", language)
    return f"{fence}{name}\n{body}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
