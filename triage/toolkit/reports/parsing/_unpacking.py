"""From the bytes of a file to the text that the tool printed."""

import gzip
import io
import re
import zlib

from triage.lib.decoding import Warn, decode
from triage.lib.errors import InputError
from triage.toolkit.reports import limits
from triage.toolkit.reports.checks import check_count

_GZIP = b"\x1f\x8b"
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


def unpacked(content: bytes) -> bytes:
    check_size(content, "The file is")
    if not content.startswith(_GZIP):
        return content
    try:
        with gzip.open(io.BytesIO(content)) as packed:
            inner = packed.read(limits.MAX_FILE_BYTES + 1)
    except EOFError:
        raise InputError("The gzip file is cut short.") from None
    except (OSError, zlib.error):
        raise InputError("The gzip file is damaged.") from None
    check_size(inner, "Unpacked, the file is")
    return inner


def check_size(content: bytes, subject: str) -> None:
    if len(content) > limits.MAX_FILE_BYTES:
        megabytes = limits.MAX_FILE_BYTES // 10**6
        raise InputError(f"{subject} larger than the limit of {megabytes} MB.")


def as_text(content: bytes, encoding: str | None, warn: Warn) -> str:
    text = decode(content, encoding, warn).replace("\r\n", "\n").replace("\r", "\n")
    check_count(text.count("\n"), "lines", limits.MAX_LINES)
    # A log that was copied from a web page has spaces that do not break.
    return _INVISIBLE.sub("", text).replace("\xa0", " ")


def without_stamps(text: str) -> str:
    """Takes off what CI services and loggers put before each line."""
    return _STAMPS.sub("", text)
