"""What a reader is offered."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Source:
    """One JSON document of a file, or the text around them, free of colours and time stamps."""

    document: Any = None
    text: str = ""
    # With the text, the formats of the documents. Some tools tell of failures in their log alone.
    formats: frozenset[str] = frozenset()

    def has(self, *keys: str) -> bool:
        return isinstance(self.document, dict) and all(key in self.document for key in keys)

    def first_has(self, key: str, *, under: str | None = None) -> bool:
        """Whether the document, or its value `under` a key, is a list of objects with `key`."""
        items = self.document[under] if under and self.has(under) else not under and self.document
        return isinstance(items, list) and bool(items) and Source(items[0]).has(key)

    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.split("\n")]
