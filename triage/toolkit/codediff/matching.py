"""Pairs the head's functions with the base's, and decides whether each pair differs."""

from collections import defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher
from hashlib import sha256
from itertools import count, zip_longest

from triage.toolkit.codediff.listings.model.function import (
    UNNAMED,
    ListedFunction,
    Listing,
    is_same_line,
    stem,
)

Group = tuple[list[ListedFunction], list[ListedFunction]]
Match = tuple[ListedFunction | None, ListedFunction | None]


def group_by_name(base: Listing, head: Listing) -> list[Group]:
    """Group both sides' functions by name. Local functions and clones may share a name."""
    _number_unnamed(base, head)
    found: dict[str, Group] = defaultdict(lambda: ([], []))
    for side, listing in enumerate((base, head)):
        for function in listing.functions:
            found[stem(function.name)][side].append(function)
    return list(found.values())


def match_group(group: Group) -> Iterator[tuple[Match, bool]]:
    """Yield each match, and whether its lines are the same.

    Functions are matched within their file first, and the rest across files.
    """
    shared = {each.place for each in group[0]} & {each.place for each in group[1]}
    places: dict[str | None, Group] = defaultdict(lambda: ([], []))
    for side, functions in enumerate(group):
        for function in functions:
            places[function.place if function.place in shared else None][side].append(function)
    for each in places.values():
        same, others = _match_by_content(each)
        yield from ((match, True) for match in same)
        for base, head in zip_longest(*others):
            yield (base, head), bool(base and head and _is_same(base.lines(), head.lines()))


def changed_strings(base: Listing, head: Listing) -> Iterator[Match]:
    """Yield variables on both sides whose strings differ. Call after reading all functions."""
    old, new = (Listing([f for read in s.other_strings for f in read()]) for s in (base, head))
    for group in filter(all, group_by_name(old, new)):
        yield from (match for match, is_same in match_group(group) if all(match) and not is_same)


def _is_same(base: list[str], head: list[str]) -> bool:
    return len(base) == len(head) and all(map(is_same_line, base, head))


def _match_by_content(group: Group) -> tuple[list[Match], Group]:
    """Return the matches with identical lines, and the remaining functions."""
    if not all(group) or len(group[0]) == len(group[1]) == 1:
        return [], group
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    base = dict(enumerate(group[0]))
    for index, function in base.items():
        waiting[_content_hash(function)].append(index)
    same: list[Match] = []
    head = []
    for function in group[1]:
        if equal := waiting[_content_hash(function)]:
            same.append((base.pop(equal.popleft()), function))
        else:
            head.append(function)
    return same, (list(base.values()), head)


def _content_hash(function: ListedFunction) -> bytes:
    return sha256("\n".join(function.lines()).encode()).digest()


def _number_unnamed(base: Listing, head: Listing) -> None:
    """Number a stripped file's functions, pairing them by their code, then by their order."""
    old, new = ([f for f in side.functions if f.name == UNNAMED] for side in (base, head))
    old_keys, new_keys = list(map(_content_hash, old)), list(map(_content_hash, new))
    partners: dict[int, int] = {}
    runs = SequenceMatcher(None, old_keys, new_keys).get_opcodes()
    for kind, old_start, old_end, new_start, new_end in runs:
        if kind == "equal":
            partners.update(zip(range(new_start, new_end), range(old_start, old_end), strict=True))
    taken = set(partners.values())
    moved = {key: index for index, key in enumerate(old_keys) if index not in taken}
    for index, key in enumerate(new_keys):
        if index not in partners and key in moved:
            partners[index] = moved.pop(key)
    taken = set(partners.values())
    for _, old_start, old_end, new_start, new_end in runs:
        left = [index for index in range(new_start, new_end) if index not in partners]
        free = [index for index in range(old_start, old_end) if index not in taken]
        partners.update(zip(left, free, strict=False))
    further = count(len(old))
    for index, function in enumerate(old):
        function.name = f"(unnamed {index + 1})"
    for index, function in enumerate(new):
        function.name = f"(unnamed {(partners[index] if index in partners else next(further)) + 1})"
