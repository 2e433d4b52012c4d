"""Writes the content of a stored report, and reads it back one part at a time."""

from msgspec.structs import replace

from triage.benchmarks.models import REPORT_FILES, StoredReport
from triage.benchmarks.uploads import packing
from triage.lib.errors import InputError
from triage.toolkit.reports.model import AttachedProfile, EventLog, Report

# The stored parts. Each is compressed separately, so that a page unpacks only what it shows.
_RESULTS, _LOGS, _PROFILES = "results", "logs", "profiles"


def pack_parts(report: Report) -> dict[str, bytes]:
    """Compress the report's parts. This is slow, so call it before the transaction."""
    names = [replace(profile, content=b"") for profile in report.profiles]
    parts = {_RESULTS: packing.pack_outline(replace(report, logs=[], profiles=names))}
    if report.logs:
        parts[_LOGS] = packing.pack_logs(report.logs)
    if report.profiles:
        parts[_PROFILES] = packing.pack(report.profiles)
    return parts


def write(stored: StoredReport, parts: dict[str, bytes]) -> None:
    for part, data in parts.items():
        REPORT_FILES.write(stored.id, data, part)


def outline_of(stored: StoredReport) -> Report:
    """Return the report without its logs and without the content of its profiles."""
    if data := REPORT_FILES.read(stored.id, _RESULTS):
        return packing.unpack_outline(data)
    raise InputError(f"Report {stored.id} has just been erased.")


def has_logs(stored: StoredReport) -> bool:
    return REPORT_FILES.exists(stored.id, _LOGS)


def logs_of(stored: StoredReport) -> list[EventLog]:
    data = REPORT_FILES.read(stored.id, _LOGS)
    return packing.unpack_logs(data) if data else []


def profiles_of(stored: StoredReport) -> list[AttachedProfile]:
    data = REPORT_FILES.read(stored.id, _PROFILES)
    return packing.unpack(data, list[AttachedProfile]) if data else []


def load_report(stored: StoredReport) -> Report:
    return replace(outline_of(stored), logs=logs_of(stored), profiles=profiles_of(stored))
