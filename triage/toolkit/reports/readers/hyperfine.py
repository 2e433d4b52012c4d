"""Reads hyperfine's `--export-json`."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from triage.lib.text import join_words
from triage.toolkit.reports.model import Failure, Report
from triage.toolkit.reports.parsing.builders import Item, build_report, build_result, labels_of
from triage.toolkit.reports.parsing.duplicate_names import number_each
from triage.toolkit.reports.parsing.non_finite import Figure, as_float
from triage.toolkit.reports.parsing.source import ReportSource
from triage.toolkit.reports.units import SECONDS

FORMAT = "hyperfine"

# Without `--ignore-failure` it stops, and its file has only the commands before.
_STOPPED = re.compile(r"^Error: .*(?:non-zero exit code|terminated by a signal)", re.MULTILINE)


class _Command(Struct):
    command: str
    mean: Figure
    stddev: Figure = None
    user: Figure = None
    system: Figure = None
    times: list[Figure] | None = None
    memory_usage_byte: list[Figure] | None = None
    exit_codes: list[int | None] = []
    parameters: dict[str, Any] = {}
    parameter: Any = None  # Before version 1.11.


class _File(Struct):
    results: list[_Command]


def recognises(source: ReportSource) -> bool:
    return source.first_has("command", under="results") or FORMAT in source.formats


def read(source: ReportSource) -> Report:
    if source.document is None:
        stopped = _STOPPED.search(source.text)
        return build_report(FORMAT, [Failure("", "a command failed")] if stopped else [])
    commands = msgspec.convert(source.document, _File).results
    return build_report(FORMAT, number_each(map(_items, commands)))


def _reason(exit_codes: list[int | None]) -> str:
    """Describe the failure without counting runs, since only sides that fail alike are compared."""
    statuses = [str(code) for code in sorted(set(filter(None, exit_codes)))]
    ways = [f"exited with status {join_words(statuses[:5], 'or')}"] if statuses else []
    ways += ["was ended by a signal"] if None in exit_codes else []
    return f"it {' or '.join(ways)}{' in some runs' if 0 in exit_codes else ''}"


def _items(command: _Command) -> Iterator[Item]:
    name, times, mean = command.command, command.times or [], as_float(command.mean)
    labels = labels_of({"parameter": command.parameter, **command.parameters})
    if any(code != 0 for code in command.exit_codes):
        yield Failure(name, _reason(command.exit_codes), labels)
    spread = None if times else command.stddev
    yield build_result(name, "time", SECONDS, mean, samples=times, spread=spread, labels=labels)
    if command.user is not None and command.system is not None:
        # The kernel divides the time between the two only roughly.
        cpu_time = float(command.user) + float(command.system)
        yield build_result(name, "cpu_time", SECONDS, cpu_time, labels=labels)
    if command.memory_usage_byte and any(command.memory_usage_byte):
        yield build_result(
            name, "peak_memory", "B", samples=command.memory_usage_byte, labels=labels
        )
