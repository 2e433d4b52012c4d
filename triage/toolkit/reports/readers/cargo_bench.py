"""Reads the output of libtest's `#[bench]`, which Criterion and others can print too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from triage.toolkit.reports.model import Failure, Report, Result
from triage.toolkit.reports.parsing.builders import (
    NUMBER,
    Item,
    build_report,
    build_result,
    damaged_file_error,
    parse_number,
)
from triage.toolkit.reports.parsing.cargo_output import FAILED_RUN, Block, items_of
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.readers import criterion
from triage.toolkit.reports.units import SECONDS, conversion

FORMAT = "cargo-bench"

_SIGNATURE = re.compile(r"(?:\.\.\. |^[ \t]*+)bench:[ \t]++(?:\d|NaN|inf)", re.MULTILINE)
_FIGURES = re.compile(
    rf"bench:\s++({NUMBER})\s++(\S++)\s++\(\+/-\s*+({NUMBER})\)(?:\s*+=\s*+({NUMBER}) MB/s)?"
)
_OUTCOME = re.compile(r"ok|ignored(?:, .*)?|FAILED(?: \(.*\))?")
_FAILED_TESTS = re.compile(r"^[ \t]*+test result: FAILED", re.MULTILINE)


def recognises(source: ReportSource) -> bool:
    text = source.text
    if ("... " in text and _SIGNATURE.search(text)) or _FAILED_TESTS.search(text):
        return True
    return bool(FAILED_RUN.search(text)) and not criterion.recognises(source)


def read(source: ReportSource) -> Report:
    last = source.text.rpartition("\n")[2]
    if last.startswith("test ") and " ..." not in last and not last.startswith("test result:"):
        raise damaged_file_error(last)
    return build_report(FORMAT, items_of(source, _items))


@dataclass
class _Test:
    """The test that libtest named last. What it prints comes between its name and its outcome."""

    name: str = ""
    is_running: bool = False
    _naming_line: str = ""

    def follow(self, line: str) -> str:
        """Take any name from the line, and return the rest."""
        if line.startswith("test ") and " ..." in line:
            name, _, rest = (part.strip() for part in line[5:].partition(" ..."))
            # If this is only a log line, it is repeated after the real name.
            if not self.is_running or rest in ("", self._naming_line, "FAILED") or "bench:" in rest:
                self.name, self.is_running, self._naming_line = name, True, line
                return rest
        elif not self.is_running and " ..." in line:
            # After what was printed without a line break.
            self.name = line.partition(" ...")[0].partition("test ")[2].strip() or self.name
        return line


def _items(block: Block) -> Iterator[Item]:
    test, has_failure = _Test(), False
    for line in block.lines:
        outcome = test.follow(line)
        if test.name and (figures := _figures(outcome)):
            yield from _results(test.name, figures, block.labels)
            test = _Test()
        elif test.is_running and _OUTCOME.fullmatch(outcome):
            # The name stays, as a log may say "ok" too.
            test.is_running = False
            if outcome.startswith("FAILED"):
                has_failure = True
                yield Failure(test.name, "it failed", block.labels)
        elif line.startswith("test result:"):
            test = _Test()
            if line.startswith("test result: FAILED") and not has_failure:
                yield Failure("", "a test failed", block.labels)
    if test.is_running and block.crash:
        yield Failure(test.name, block.crash, block.labels)
    elif test.is_running and not block.is_libtest:
        raise damaged_file_error(f"test {test.name} ...")


def _figures(outcome: str) -> re.Match[str] | None:
    start = outcome.rfind("bench:")
    figures = _FIGURES.fullmatch(outcome, start) if start >= 0 else None
    # A log may say "bench: loading".
    if not figures and re.match(r"bench:\s*+(?:\d[\d,.]*+(?:\s\S*+(?:\s\(.*)?)?)?$", outcome):
        raise damaged_file_error(outcome)
    return figures


def _results(name: str, figures: re.Match[str], labels: dict[str, str]) -> Iterator[Result]:
    value, unit, spread, speed = figures.groups()
    metric = "time" if conversion(unit).unit == SECONDS else unit
    yield build_result(
        name, metric, unit, parse_number(value), spread=parse_number(spread), labels=labels
    )
    if speed:
        yield build_result(name, "throughput", "MB/s", parse_number(speed), labels=labels)
