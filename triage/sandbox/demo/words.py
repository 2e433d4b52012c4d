"""Translates the demo's story, written with the default tags, to the scheme in use."""

import re

from triage.cases.schemes.current_scheme import current_scheme

_STORY_PRIORITIES = ("p1", "p3", "p5")


def retold(text: str) -> str:
    """Replace each priority, bare or as a tag, with the current scheme's."""
    scheme = current_scheme()

    def word(match: re.Match[str]) -> str:
        priority = scheme.choices[_STORY_PRIORITIES.index(match[1] or match[2])]
        return scheme.label(priority) if match[1] else priority

    return re.sub(r"\[qf:(p[135])\]|\b(p[135])\b", word, text)
