"""Reads the `PERFHERDER_DATA: {...}` lines of a log, or that JSON alone."""

import json
import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct

from triage.lib.errors import InputError
from triage.toolkit.reports.model import Better, Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    VALUE,
    Item,
    build_report,
    build_result,
    labels_of,
)
from triage.toolkit.reports.parsing.duplicate_names import number_each
from triage.toolkit.reports.parsing.json_documents import check_values, document_at, normalise_nan
from triage.toolkit.reports.parsing.non_finite import Figure
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import direction

FORMAT = "perfherder"

_LINE = re.compile(r'PERFHERDER_DATA:[ \t]*+(\{[ \t]*+(?:".*|$)|\Z)', re.MULTILINE)
_FAILED = re.compile(
    r"\b(TEST-UNEXPECTED-(?:FAIL|ERROR|TIMEOUT|CRASH)|PROCESS-CRASH) \| ([^|\n]{1,500}+)"
)


class _Test(Struct, rename="camel"):
    name: str
    value: Figure = None
    unit: str | None = None
    lower_is_better: bool | None = None
    replicates: list[Figure] = []


class _Suite(_Test):
    subtests: list[_Test] = []
    extra_options: list[str] = []
    tags: list[str] = []
    type: str | None = None


class _Named(Struct):
    name: str = ""


class _Data(Struct):
    suites: list[_Suite]
    framework: _Named | None = None
    application: _Named | None = None


def recognises(source: ReportSource) -> bool:
    is_document = source.has("framework", "suites")
    return is_document or FORMAT in source.formats or bool(_LINE.search(source.text))


def read(source: ReportSource) -> Report:
    check_values(source.text)
    documents = [source.document] if source.document else _documents(source.text)
    data = (msgspec.convert(document, _Data) for document in documents)
    # Another line may repeat a suite, but one line has each benchmark once.
    results = (item for each in data for item in number_each([r] for r in _results(each)))
    return build_report(FORMAT, chain(results, _failures_in_log(source.text)))


def _failures_in_log(text: str) -> Iterator[Item]:
    """Yield failures from the log. A failed suite prints no data, and may stop later suites."""
    for found in _FAILED.finditer(text):
        name = found[2].strip()
        yield Failure(name, f"the log says {found[1]}")
        yield Failure("", f"{name} failed")


def _documents(text: str) -> Iterator[Any]:
    for count, line in enumerate(_LINE.finditer(text), start=1):
        try:
            yield document_at(normalise_nan(line[1]), 0).value
        except json.JSONDecodeError:
            raise InputError(
                f"PERFHERDER_DATA line {count} is cut short or damaged: it is not valid JSON."
            ) from None


def _results(data: _Data) -> Iterator[Result]:
    for suite in data.suites:
        labels = labels_of(
            {
                "framework": data.framework and data.framework.name,
                "application": data.application and data.application.name,
                "options": " ".join(sorted(suite.extra_options)),
                "tags": " ".join(sorted(suite.tags)),
                "type": suite.type,
            }
        )
        if suite.value is not None or (suite.replicates and not suite.subtests):
            yield _result(suite.name, suite, suite, labels)
        for test in suite.subtests:
            yield _result(f"{suite.name}/{test.name}", test, suite, labels)


def _result(name: str, test: _Test, suite: _Suite, labels: dict[str, str]) -> Result:
    # A suite's score is often made of subtests that are times, so they do not take its unit.
    unit = test.unit or ""
    better = _stated_direction(test) or direction(unit) or _stated_direction(suite) or Better.LOWER
    value = math.nan if test.value is None and not test.replicates else test.value
    return build_result(
        name, VALUE, unit, value, samples=test.replicates, better=better, labels=labels
    )


def _stated_direction(test: _Test) -> Better | None:
    if test.lower_is_better is None:
        return None
    return Better.LOWER if test.lower_is_better else Better.HIGHER
