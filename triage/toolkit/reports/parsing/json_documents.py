"""Finds the JSON documents among the lines of a log."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from triage.lib.errors import InputError
from triage.toolkit.reports import limits
from triage.toolkit.reports.validation import check_count

_START = re.compile(r'(?:^|(?<=[}\]]))[ \t]*+(?=(?:\[\s*+)?\{\s*+(?:"|\Z))', re.MULTILINE)
_KEY_OF_A_REPORT = re.compile(
    r'"(?:perf_triage_report|benchmarks?|machine_info|num_cpus|results|jmhVersion|metrics|events'
    r'|framework|suites)"'
)
_CLOSING = re.compile(r"[}\]]")
# As C, Python and Go print them. Strings are matched so that what is inside them stays.
_NOT_FINITE = re.compile(r"[-+]?(?:nan(?:\(\w{1,9}\))?|inf(?:inity)?)(?!\w)", re.IGNORECASE)
_STRING_OR_NOT_FINITE = re.compile(
    rf'"(?:[^"\\\n]|\\.)*+"?|(?<!\w)({_NOT_FINITE.pattern})', re.IGNORECASE
)
# Unlike msgspec, it reads NaN, which tools write although JSON has none, and it stops at
# the document's end.
_DECODER = json.JSONDecoder()


class Document(NamedTuple):
    value: Any
    start: int
    end: int


def find_documents(text: str) -> Iterator[Document]:
    """Yield each JSON document. Invalid JSON is skipped, unless it starts like a report."""
    position = whole = fragments = 0
    is_respelled = False
    while found := _START.search(text, position):
        if not position:
            check_values(text)
        try:
            document = document_at(text, found.end())
        except json.JSONDecodeError as error:
            if not is_respelled and _NOT_FINITE.match(text, error.pos):
                text, is_respelled = normalise_nan(text), True
                continue
            is_all = not position and not text[: found.end()].strip() and _is_cut(error)
            if is_all or _KEY_OF_A_REPORT.search(text, found.end(), error.pos):
                raise _invalid_json(error) from None
            fragments += 1
            check_count(fragments, "broken pieces of JSON", limits.MAX_JSON_FRAGMENTS)
            position = max(error.pos, found.end() + 1)
        else:
            whole += 1
            check_count(whole, "JSON documents", limits.MAX_JSON_DOCUMENTS)
            yield document
            position = document.end


def normalise_nan(text: str) -> str:
    """Write `-nan`, `inf` and the like as `NaN`, which the decoder reads. No position moves."""
    if not _NOT_FINITE.search(text):
        return text
    return _STRING_OR_NOT_FINITE.sub(
        lambda found: "NaN".ljust(len(found[0])) if found[1] else found[0], text
    )


def check_values(text: str) -> None:
    check_count(sum(map(text.count, ",[{")), "JSON values", limits.MAX_JSON_VALUES)


def document_at(text: str, start: int) -> Document:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise InputError(f"A number is over the limit of {limits.MAX_DIGITS} digits.") from None
    level = [value]
    for _ in range(limits.MAX_JSON_DEPTH):
        inside = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return Document(value, start, end)
    raise _too_deep()


def _invalid_json(error: json.JSONDecodeError) -> InputError:
    if _is_cut(error):
        return InputError("The file is cut short: its JSON does not end.")
    place = f"line {error.lineno}, column {error.colno}"
    return InputError(f"The file is cut short or damaged: it is not valid JSON at {place}.")


def _is_cut(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or not _CLOSING.search(error.doc, error.pos)


def _too_deep() -> InputError:
    return InputError(f"The JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH}.")
