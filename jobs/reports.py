"""Detects changes in series with new points, and erases old reports and code diffs."""

from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.deletion import erase_old_code_diffs, erase_old_reports


def run() -> None:
    examine_series()


def run_retention() -> None:
    erase_old_code_diffs()
    erase_old_reports()
