"""The input that each reader is given."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ReportSource:
    """One JSON document of a file, or the text around them, without colours and timestamps."""

    document: Any = None
    text: str = ""
    # For the text: the formats of the file's documents. Some tools report failures only in logs.
    formats: frozenset[str] = frozenset()

    def has(self, *keys: str) -> bool:
        return isinstance(self.document, dict) and all(key in self.document for key in keys)

    def first_has(self, key: str, *, under: str | None = None) -> bool:
        """Return whether the document, or its value `under` a key, lists objects with `key`."""
        items = self.document[under] if under and self.has(under) else not under and self.document
        return isinstance(items, list) and bool(items) and ReportSource(items[0]).has(key)

    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.split("\n")]
