"""Matches changed files against path patterns, like a GitHub workflow's `paths` filter."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def includes_any_path(paths: Iterable[str], patterns: Sequence[str]) -> bool:
    """Return whether any path is included. The last matching pattern wins; `!` excludes."""
    return any(_is_included(path, patterns) for path in paths)


def _is_included(path: str, patterns: Sequence[str]) -> bool:
    names = path.split("/")
    for pattern in reversed(patterns):
        if _matches(names, pattern.removeprefix("!").removeprefix("./").strip("/").split("/")):
            return not pattern.startswith("!")
    return all(pattern.startswith("!") for pattern in patterns) and bool(patterns)


def _matches(names: list[str], parts: list[str]) -> bool:
    """Match a path. `*` stays within a name, `**` spans folders, a folder matches its files."""
    reached = {0}
    for part in parts:
        if part.startswith("**"):
            reached = set(range(min(reached), len(names) + 1))
        if part != "**":
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], part)}
        if not reached:
            return False
    return True
