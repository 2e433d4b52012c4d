"""Finds, fetches and reads profiles, and erases old files."""

from triage.evidence.profiles.collecting import collect, erase_old_files


def run() -> None:
    list(collect())


def run_retention() -> None:
    erase_old_files()
