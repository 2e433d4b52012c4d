"""Parses a roster that has one row for each component, listing its representatives."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from triage.lib.text import shorten
from triage.people.pool.roster.cells import MAX_PATTERNS, parse_components, parse_email, parse_name

_HEADINGS = {
    "product": r"product",
    "component": r"(key|bugzilla)?components?|area",
    "email": r"(representative|rep|profiler)?s?\d*e?mails?(address(es)?)?\d*",
    "representative": r"(representative|rep|profiler|engineer|owner)s?(name)?\d*",
    "name": r"(full)?names?\d*",
}
_NOBODY = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "n/a", "nobody", "none", "tbd", "vacant"}
# Separators do not count inside quotation marks or brackets: `"Doe, Jo" <jo@example.org>`.
_PERSON = re.compile(r'(?:"[^"]*"|<[^<>]*>|\([^()]*\)|[^;,\r\n])+')
_NAME_AND_EMAIL = re.compile(r"([^<(]*)[<(]([^<>()]*@[^<>()]*)[>)]")
_MAX_PEOPLE_LENGTH = 5000


@dataclass
class Representative:
    name: str
    row: int
    # Keys of `ComponentSheet.patterns`.
    keys: list[str] = field(default_factory=list)


@lru_cache(maxsize=256)
def component_column(heading: str) -> str:
    word = re.sub(r"[\W_]", "", heading.casefold())
    return next((name for name, form in _HEADINGS.items() if re.fullmatch(form, word)), "")


class ComponentSheet:
    """Collects a sheet's patterns and people. `members` maps current members' emails to names."""

    def __init__(self, members: Mapping[str, str]) -> None:
        # Each pattern's first spelling, by its case-folded form; and the people by email.
        self.patterns: dict[str, str] = {}
        self.people: dict[str, Representative] = {}
        self._members = members
        self._emails_by_name: defaultdict[str, set[str]] = defaultdict(set)
        for email, name in members.items():
            self._emails_by_name[name.casefold()].add(email)
        # Carried over between rows, because a merged cell has its text only in the first.
        self._product = self._component = ""

    def read(self, cells: Sequence[tuple[str, str]], row: int) -> None:
        """Add one row, given as (heading, text) pairs. Raise `ValueError` if it is invalid."""
        texts: defaultdict[str, list[str]] = defaultdict(list)
        for heading, text in cells:
            texts[component_column(heading)].append(text)
        if not texts["representative"]:
            self._component = ""  # In a plain list of people, an empty cell may mean "none".
        patterns = self._read_patterns("".join(texts["product"][:1]), ";".join(texts["component"]))
        for pattern in patterns:
            self.patterns.setdefault(pattern.casefold(), pattern)
        named = _split_people(texts["representative"] + texts["name"])
        for text in _pair_names_with_emails(named, _split_people(texts["email"])):
            name, email = self._identify(text)
            person = self.people.setdefault(email, Representative(name, row))
            person.keys += [p.casefold() for p in patterns if p.casefold() not in person.keys]
            if len(person.keys) > MAX_PATTERNS:
                raise ValueError(f"{name} has more than {MAX_PATTERNS} components")

    def _read_patterns(self, product: str, component: str) -> tuple[str, ...]:
        self._component = component.strip(";") or ("" if product else self._component)
        self._product = product or self._product
        if not (patterns := parse_components(self._component)):
            raise ValueError("the component is empty")
        prefix = f"{self._product}::" if self._product else ""
        return parse_components(";".join(p if "::" in p else prefix + p for p in patterns))

    def _identify(self, text: str) -> tuple[str, str]:
        if "@" not in text:
            found = self._emails_by_name[parse_name(text).casefold()]
            if len(found) != 1:
                fault = "is the name of several members" if found else "is not a member's name"
                raise ValueError(f"{shorten(text)!r} {fault}; write Name <email>")
            (text,) = found
        both = _NAME_AND_EMAIL.fullmatch(text)
        email = parse_email(both[2] if both else text)
        typed = both[1].strip(' "') if both else ""
        name = self._members.get(email) or parse_name(typed or email.partition("@")[0])
        self._emails_by_name[name.casefold()].add(email)
        return name, email


def _split_people(cells: list[str]) -> list[str]:
    if any(len(cell) > _MAX_PEOPLE_LENGTH for cell in cells):
        raise ValueError(f"a cell is longer than {_MAX_PEOPLE_LENGTH:,} characters")
    found = (text.strip() for cell in cells for text in _PERSON.findall(cell))
    return [text for text in found if text.casefold() not in _NOBODY]


def _pair_names_with_emails(names: list[str], emails: list[str]) -> list[str]:
    if not (names and emails):
        return names or emails
    if len(names) != len(emails):
        raise ValueError("its names and emails differ in number; write each as Name <email>")
    pairs = zip(names, emails, strict=True)
    return [f"{re.split('[<(]', name)[0]} <{parse_email(email)}>" for name, email in pairs]
