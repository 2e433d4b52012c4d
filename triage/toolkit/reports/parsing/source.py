"""The input of each reader: what a tool printed, without terminal codes and log prefixes."""

import re
from dataclasses import dataclass
from typing import Any

from triage.lib.decoding import Warn, decode
from triage.toolkit.reports import limits
from triage.toolkit.reports.validation import check_count

_INVISIBLE = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]_][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78])"
    r"|[\ufeff\x0e\x0f\x1a]"
)
_TIME = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_LEVEL = r"(?:INFO|DEBUG|WARNING|info)"
_STAMPS = re.compile(
    rf"""^(?:
        (?: [^\t\n]{{1,200}}+\t [^\t\n]{{1,200}}+\t (?=\d{{4}}-\d\d-\d\dT[\d:.]++Z[ ]) )?  # gh
        (?: {_TIME} (?:[ ]\d\d[OE])? (?:[ ]++{_LEVEL}(?:[ ]-|:)?)?  # GitHub, GitLab, Jenkins
          | \[ (?:\w{{1,20}}[ ])? {_TIME} \] :?                     # Taskcluster, TeamCity
          | \[{_LEVEL}\]                                            # Maven, sbt
          | \#\d{{1,4}}[ ]\d{{1,6}}\.\d{{1,3}}                      # docker build
          | [\w.-]{{1,60}}[-_]\d{{1,3}}[ ]++\|                      # docker compose
        ) (?:[ ]|$)
    ){{1,4}}""",
    re.MULTILINE | re.VERBOSE,
)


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


def as_text(content: bytes, encoding: str | None, warn: Warn) -> str:
    text = decode(content, encoding, warn).replace("\r\n", "\n").replace("\r", "\n")
    check_count(text.count("\n"), "lines", limits.MAX_LINES)
    # A log that was copied from a web page has non-breaking spaces.
    return _INVISIBLE.sub("", text).replace("\xa0", " ")


def strip_log_prefixes(text: str) -> str:
    """Strip the timestamps and prefixes that CI services and loggers put before each line."""
    return _STAMPS.sub("", text)
