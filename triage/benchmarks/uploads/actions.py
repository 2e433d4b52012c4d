"""Stores an uploaded report. An upload is atomic and idempotent."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import BoundedSemaphore
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from triage.benchmarks.history.commits import check_commit_time, get_or_create_commit
from triage.benchmarks.history.ingest import HistoryEntry
from triage.benchmarks.history.validation import (
    key_of,
    validate_branch,
    validate_commit,
    validate_name,
)
from triage.benchmarks.models import Commit, StoredReport, System
from triage.benchmarks.projects.actions import add_project, find_project
from triage.benchmarks.projects.branches import MAIN_BRANCHES, branch_warning
from triage.benchmarks.projects.systems import add_system, find_system
from triage.benchmarks.uploads import contents
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.queries import count_up_to
from triage.lib.errors import InputError
from triage.people.accounts.models import Member, Role
from triage.toolkit.reports.limits import MAX_NOTES
from triage.toolkit.reports.model import Failure, Report
from triage.toolkit.reports.readers import read_report

MAX_REPORTS_A_DAY = 5000

# Reading a large report takes ten times its size in memory.
PARSING_SLOTS = BoundedSemaphore(2)

Sender = Member | System


class NotAllowedError(InputError):
    """The token is valid, but not for that system."""


@dataclass(frozen=True)
class UploadOrigin:
    """Where a report is from. A token may give project and system, and the file the commit."""

    project: str = ""
    system: str = ""
    commit: str = ""
    # By default, the project's main branch.
    branch: str = ""
    parent: str = ""
    commit_time: datetime | None = None


class UploadReceipt(NamedTuple):
    report: StoredReport
    # False for a repeat.
    is_new: bool
    # What was left out of the file or of the history, or merged.
    notes: list[str]
    # Only the first few, to keep the response short.
    failures: list[Failure]


def upload(
    content: bytes, origin: UploadOrigin, sender: Sender, encoding: str | None = None
) -> UploadReceipt:
    branch = origin.branch and validate_branch(origin.branch)
    if origin.commit_time:
        check_commit_time(origin.commit_time)
    with PARSING_SLOTS:
        report = read_report(content, encoding)
        fingerprint = hashlib.sha256(msgspec.msgpack.encode(report, order="deterministic"))
        parts, failures = contents.pack_parts(report), report.failures[:MAX_NOTES]
    with transaction():
        system = system_for(sender, origin, branch)
        project, now = system.project, clock.now()
        branch = branch or project.main_branch
        fingerprint.update(branch.encode())
        digest, commit = fingerprint.hexdigest()[:32], _commit_for(system, origin, report)
        same = sa.select(StoredReport).filter_by(commit=commit, system=system, digest=digest)
        system.reported_at = now
        if earlier := db.session.scalar(same):
            earlier.uploaded_at = now  # A pull request's rerun may give the very same figures.
            return UploadReceipt(earlier, False, report.notes + branch_warning(earlier), failures)
        check_daily_limit(system, StoredReport.system_id, StoredReport.uploaded_at)
        stored = StoredReport(
            project=project,
            system=system,
            commit=commit,
            branch=branch,
            digest=digest,
            result_count=len(report.results),
            failure_count=len(report.failures),
            measured_at=report.measured_at or now,
            uploaded_at=now,
            uploader=sender if isinstance(sender, Member) else None,
        )
        db.session.add(stored)
        db.session.flush()
        contents.write(stored, parts)
        notes = _add_to_history(stored, report)
    return UploadReceipt(stored, True, report.notes + notes, failures)


def _add_to_history(stored: StoredReport, report: Report) -> list[str]:
    """Add a report of the main branch to the history. Return warnings for the uploader."""
    entry = HistoryEntry(stored, report)
    if stored.branch != stored.project.main_branch:
        # It is stored all the same, so that a pull request's gate can name the metric.
        return entry.unit_problems[:MAX_NOTES] + branch_warning(stored)
    if entry.unit_problems:
        raise InputError(
            f"{entry.unit_problems[0]} Go back to the old one, rename the metric, or have an "
            "admin remove its history."
        )
    entry.write()
    return []


def system_for(sender: Sender, origin: UploadOrigin, branch: str = "") -> System:
    """Return the upload's system, in a transaction. A member's upload creates it if needed."""
    if isinstance(sender, System):
        project = sender.project
        given = ((origin.project, project.key), (origin.system, sender.key))
        if any(name and key_of(name) != key for name, key in given):
            raise NotAllowedError(f"This token is for {sender.name} of {project.name} alone.")
        return sender
    project_name = validate_name(origin.project, "project")
    main_branch = branch if branch in MAIN_BRANCHES else MAIN_BRANCHES[0]
    project = find_project(project_name) or add_project(project_name, main_branch)
    system = find_system(project, origin.system) or add_system(project, origin.system)
    if system.is_retired:
        raise NotAllowedError(f"{system.name} is retired; a new token brings it back.")
    if system.token_hash and not sender.has_role(Role.ADMIN):
        raise NotAllowedError(f"{system.name} has a token of its own; use that, or another system.")
    return system


def _commit_for(system: System, origin: UploadOrigin, report: Report) -> Commit:
    if not (origin.commit or report.commit):
        raise InputError("Name the commit that was measured; the file does not.", field="commit")
    name = validate_commit(origin.commit or report.commit or "")
    parent = validate_commit(origin.parent, "parent") if origin.parent else None
    if parent == name:
        raise InputError("A commit cannot be its own parent.", field="parent")
    guess = report.measured_at or clock.now()
    return get_or_create_commit(system.project, name, parent, origin.commit_time, guess=guess)


def check_daily_limit(
    system: System, sender: sa.SQLColumnExpression[int], time: sa.SQLColumnExpression[datetime]
) -> None:
    """Enforce the system's daily upload limit, on the table that has these columns."""
    recent = sa.select(sender).where(sender == system.id, time > clock.now() - timedelta(days=1))
    if count_up_to(recent, MAX_REPORTS_A_DAY).number >= MAX_REPORTS_A_DAY:
        raise InputError(f"{system.name} has reached the limit of {MAX_REPORTS_A_DAY:,} a day.")
