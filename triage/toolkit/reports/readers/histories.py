"""Reads a table of many commits as one series for each benchmark and metric."""

import re
from collections import defaultdict
from datetime import UTC, datetime

from triage.lib.decoding import Warn
from triage.lib.errors import InputError
from triage.lib.spreadsheet import SheetRow
from triage.lib.text import shorten
from triage.toolkit.reports.model import Result
from triage.toolkit.reports.parsing.builders import build_report, parse_time
from triage.toolkit.reports.parsing.duplicate_names import disambiguate
from triage.toolkit.reports.parsing.merging import merge_file_repeats
from triage.toolkit.reports.parsing.table_columns import TableColumn, cell_of
from triage.toolkit.reports.parsing.table_commits import date_column
from triage.toolkit.reports.readers.table import FORMAT, Table
from triage.toolkit.reports.units import in_unit
from triage.toolkit.reports.validation import check_numbers, describe_metric

# The value of each commit, oldest first.
Points = dict[str, float]


def series_in(table: Table, warn: Warn) -> dict[str, Points]:
    """Return each series by name. Repeats count as their median, and a failure has no point."""
    found = _results_by_commit(table, warn)
    renamed, _ = disambiguate([result for _, result in found], [])
    repeats: dict[tuple[str, str], dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for (commit, _), result in zip(found, renamed, strict=True):
        repeats[result.benchmark, result.metric][commit].append(result)
    has_benchmarks = "benchmark" in table.columns.roles
    has_metrics = len({metric for _, metric in repeats}) > 1
    series = {}
    for (benchmark, metric), by_commit in repeats.items():
        name = f"{benchmark} ({metric})" if has_benchmarks and has_metrics else benchmark
        merged = {commit: merge_file_repeats(runs) for commit, runs in by_commit.items()}
        series[name] = _points(merged)
    return series


def _results_by_commit(table: Table, warn: Warn) -> list[tuple[str, Result]]:
    found = []
    for note in table.notes:
        warn(note)
    for commit, rows in _oldest_first(table, warn).items():
        report = build_report(FORMAT, table.items(rows))
        for note in report.notes:
            warn(note)
        for failure in report.failures:
            name = shorten(failure.benchmark) or "A benchmark"
            warn(f"{name} is left out at {shorten(commit)}: {failure.reason}.")
        failed = {(f.benchmark, *f.labels.items()) for f in report.failures}
        found += [
            (commit, result)
            for result in report.results
            if (result.benchmark, *result.labels.items()) not in failed
        ]
    return found


def _oldest_first(table: Table, warn: Warn) -> dict[str, list[SheetRow]]:
    rows = table.body
    if column := date_column(table.header, rows):
        dates = {row.number: date for row in rows if (date := _date(row, column))}
        if len(dates) == len(rows):
            # Commits of one day keep the file's order, which `git log` has newest first.
            is_reversed = bool(rows) and dates[rows[0].number] > dates[rows[-1].number]
            rows = sorted(rows[::-1] if is_reversed else rows, key=lambda row: dates[row.number])
        else:
            warn("Not every date is like 2026-03-01, so the rows are taken to be oldest first.")
    by_commit = defaultdict(list)
    for row in rows:
        if not (commit := cell_of(row, table.commit)):
            raise InputError(f"Row {row.number} has no commit.")
        by_commit[commit].append(row)
    return by_commit


def _date(row: SheetRow, column: TableColumn) -> datetime | None:
    cell = cell_of(row, column)
    if re.fullmatch(r"\d{10}(?:\d{3}|\.\d+)?", cell):
        return datetime.fromtimestamp(int(cell[:10]), UTC)
    date = parse_time(cell.removesuffix(" UTC"))
    return date and date.replace(tzinfo=date.tzinfo or UTC)


def _points(results: dict[str, Result]) -> Points:
    first, points = next(iter(results.values())), {}
    subject = describe_metric(first.benchmark, first.metric)
    for commit, result in results.items():
        if not (converted := in_unit(result, first.unit)):
            raise InputError(
                f"The unit of {subject} changes from {first.unit!r} to {result.unit!r} at "
                f"{shorten(commit)}."
            )
        points[commit] = converted.value
    check_numbers(points.values(), subject)
    return points
