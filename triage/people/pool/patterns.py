"""Component patterns: `Core::Layout`, `Core::Layout*`, `Core::*`, or `Layout` in any product."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from triage.trackers.bugzilla.values import Component


def normalize_pattern(pattern: str) -> str:
    return "::".join(" ".join(part.split()) for part in pattern.split("::"))


@lru_cache(maxsize=65_536)
def matches(pattern: str, component: Component) -> bool:
    """Match ignoring case, with `*` as the only wildcard. A component includes its children."""
    product, separator, name = normalize_pattern(pattern).partition("::")
    if not separator:
        product, name = "*", product
    parent = component.name.partition("::")[0]
    return matches_wildcard(product, component.product) and (
        matches_wildcard(name, component.name) or matches_wildcard(name, parent)
    )


def matches_any(patterns: Iterable[str], component: Component) -> bool:
    return any(matches(pattern, component) for pattern in patterns)


def matching_nothing(patterns: Iterable[str], catalog: Sequence[Component]) -> list[str]:
    """Return the patterns that match no component. One that is a full name is just looked up."""
    by_name = {normalize_pattern(str(component)).casefold(): component for component in catalog}

    def candidates(pattern: str) -> Sequence[Component]:
        named = by_name.get(normalize_pattern(pattern).casefold())
        return [named] if named and matches(pattern, named) else catalog

    return [p for p in patterns if not any(matches(p, each) for each in candidates(p))]


@lru_cache(maxsize=16_384)
def matches_wildcard(pattern: str, text: str) -> bool:
    only_stars = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(" ".join(text.casefold().split()), only_stars)
