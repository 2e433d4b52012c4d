"""The data model of a digest, from which both its HTML and its plain text are rendered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

ITEMS_PER_SECTION = 10


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Literal["plain", "warning", "danger"] = "plain"


@dataclass(frozen=True)
class DigestItem:
    title: str
    bug_id: int | None = None
    link: str = ""
    badges: Sequence[Badge] = ()
    # Whole sentences, one to a line.
    notes: Sequence[str] = ()
    warning: str = ""


@dataclass(frozen=True)
class DigestSection:
    title: str
    items: Sequence[DigestItem] = ()
    # The number of all items; `items` holds only the first few.
    total: int = 0
    # The URL of the full list.
    link: str = ""
    figures: Sequence[tuple[int, str]] = ()
    remark: str = ""

    @property
    def rest(self) -> int:
        return self.total - len(self.items)

    def __bool__(self) -> bool:
        return bool(self.total) or any(count for count, _ in self.figures)


@dataclass(frozen=True)
class DigestPart:
    """The sections for one role. Empty sections are not shown."""

    title: str
    sections: Sequence[DigestSection]
    # (count, text) pairs for the subject line, the most urgent first.
    headlines: Sequence[tuple[int, str]]

    @property
    def filled(self) -> list[DigestSection]:
        return [section for section in self.sections if section]


@dataclass(frozen=True)
class Digest:
    title: str
    subject: str
    introduction: str
    warnings: Sequence[str]
    parts: Sequence[DigestPart]
    footnotes: Sequence[str]
    # (label, URL) pairs.
    links: Sequence[tuple[str, str]]
