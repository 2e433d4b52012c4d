"""Detects changes in series with new points, and erases old reports and code diffs."""

from triage.benchmarks.alerts.examining import examine
from triage.benchmarks.codediffs.store import erase_old_code_diffs
from triage.benchmarks.erasing import erase_old_reports


def run() -> None:
    examine()


def run_retention() -> None:
    erase_old_code_diffs()
    erase_old_reports()
