"""What a stored report holds: written once, and read a part at a time."""

import sqlalchemy as sa
from msgspec.structs import replace

from triage.benchmarks.models import Part, ReportPiece, StoredReport
from triage.benchmarks.uploads.packing import (
    pack,
    pack_logs,
    pack_outline,
    pieces_of,
    unpack,
    unpack_logs,
    unpack_outline,
)
from triage.core.db import db
from triage.lib.errors import InputError
from triage.toolkit.reports.model import AttachedProfile, Log, Report

Packed = dict[Part, bytes]


def packed(report: Report) -> Packed:
    """Too slow for a writer's turn, so it comes before."""
    names = [replace(profile, content=b"") for profile in report.profiles]
    parts = {Part.RESULTS: pack_outline(replace(report, logs=[], profiles=names))}
    if report.logs:
        parts[Part.LOGS] = pack_logs(report.logs)
    if report.profiles:
        parts[Part.PROFILES] = pack(report.profiles)
    return parts


def write(stored: StoredReport, parts: Packed) -> None:
    rows = [
        {"part": part, "number": number, "data": piece}
        for part, data in parts.items()
        for number, piece in pieces_of(data)
    ]
    db.session.execute(sa.insert(ReportPiece).values(report_id=stored.id), rows)


def outline_of(stored: StoredReport) -> Report:
    """The report without its logs, and with empty profiles."""
    if data := _read(stored, Part.RESULTS):
        return unpack_outline(data)
    raise InputError(f"Report {stored.id} has just been erased.")


def has_logs(stored: StoredReport) -> bool:
    pieces = sa.select(ReportPiece.number).filter_by(report_id=stored.id, part=Part.LOGS)
    return db.session.scalar(pieces.limit(1)) is not None


def logs_of(stored: StoredReport) -> list[Log]:
    data = _read(stored, Part.LOGS)
    return unpack_logs(data) if data else []


def profiles_of(stored: StoredReport) -> list[AttachedProfile]:
    data = _read(stored, Part.PROFILES)
    return unpack(data, list[AttachedProfile]) if data else []


def whole(stored: StoredReport) -> Report:
    return replace(outline_of(stored), logs=logs_of(stored), profiles=profiles_of(stored))


def _read(stored: StoredReport, part: Part) -> bytes:
    query = sa.select(ReportPiece.data).filter_by(report_id=stored.id, part=part)
    return b"".join(db.session.scalars(query.order_by(ReportPiece.number)))
