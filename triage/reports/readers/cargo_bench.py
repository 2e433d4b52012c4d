"""The output of libtest's `#[bench]`, which Criterion and others can print too."""

import re
from collections.abc import Iterator

from triage.reports.model import Failure, Report, Result
from triage.reports.readers import criterion
from triage.reports.readers._building import NUMBER, Item, broken, measured, number, report_of
from triage.reports.readers._cargo import FAILED_RUN, Block, items_of
from triage.reports.readers.source import Source
from triage.reports.units import SECONDS, conversion

FORMAT = "cargo-bench"

_SIGN = re.compile(r"(?:\.\.\. |^[ \t]*+)bench:[ \t]++(?:\d|NaN|inf)", re.MULTILINE)
_FIGURES = re.compile(
    rf"bench:\s++({NUMBER})\s++(\S++)\s++\(\+/-\s*+({NUMBER})\)(?:\s*+=\s*+({NUMBER}) MB/s)?"
)
# After what was printed without a line break.
_LATE_NAME = re.compile(r"test (.{1,500}?) \.\.\.(?: |$)")
_OUTCOME = re.compile(r"ok|ignored(?:, .*)?|FAILED(?: \(.*\))?")
_FAILED_TESTS = re.compile(r"^[ \t]*+test result: FAILED", re.MULTILINE)


def recognises(source: Source) -> bool:
    if ("... " in source.text and _SIGN.search(source.text)) or _FAILED_TESTS.search(source.text):
        return True
    return bool(FAILED_RUN.search(source.text)) and not criterion.recognises(source)


def read(source: Source) -> Report:
    last = source.text.rpartition("\n")[2]
    if last.startswith("test ") and " ..." not in last and not last.startswith("test result:"):
        raise broken(last)
    return report_of(FORMAT, items_of(source, _items))


def _items(block: Block) -> Iterator[Item]:
    name = naming_line = ""
    is_running = has_failure = False
    for line in block.lines:
        # What a benchmark prints comes between its name and its figures.
        outcome = line
        if line.startswith("test ") and " ..." in line:
            other, _, rest = (part.strip() for part in line[5:].partition(" ..."))
            # A log line that looks like this comes again behind the true name.
            if not is_running or rest in ("", naming_line, "FAILED") or "bench:" in rest:
                name, naming_line, outcome, is_running = other, line, rest, True
        elif not is_running and (late := _LATE_NAME.search(line)):
            name = late[1].strip()
        if name and (figures := _figures(outcome)):
            yield from _measured(name, figures, block.labels)
            name, is_running = "", False
        elif is_running and _OUTCOME.fullmatch(outcome):
            is_running = False
            if outcome.startswith("FAILED"):
                has_failure = True
                yield Failure(name, "it failed", block.labels)
        elif line.startswith("test result:"):
            is_running = False
            if line.startswith("test result: FAILED") and not has_failure:
                yield Failure("", "a test failed", block.labels)
    if is_running and block.crash:
        yield Failure(name, block.crash, block.labels)
    elif is_running and not block.is_libtest:
        raise broken(f"test {name} ...")


def _figures(outcome: str) -> re.Match[str] | None:
    start = outcome.rfind("bench:")
    figures = _FIGURES.fullmatch(outcome, start) if start >= 0 else None
    # A log may say "bench: loading".
    if not figures and re.match(r"bench:\s*+(?:\d[\d,.]*+(?:\s\S*+(?:\s\(.*)?)?)?$", outcome):
        raise broken(outcome)
    return figures


def _measured(name: str, figures: re.Match[str], labels: dict[str, str]) -> Iterator[Result]:
    value, unit, spread, speed = figures.groups()
    metric = "time" if conversion(unit).unit == SECONDS else unit
    yield measured(name, metric, unit, number(value), spread=number(spread), labels=labels)
    if speed:
        yield measured(name, "throughput", "MB/s", number(speed), labels=labels)
