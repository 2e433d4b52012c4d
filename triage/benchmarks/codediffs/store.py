"""Stores uploaded code diffs. A new upload for the same commit and system replaces the old one."""

import sqlalchemy as sa

from triage.benchmarks.codediffs.models import CODE_DIFF_FILES, StoredCodeDiff
from triage.benchmarks.history.validation import key_of, validate_commit
from triage.benchmarks.models import Project
from triage.benchmarks.uploads.actions import (
    PARSING_SLOTS,
    Sender,
    UploadOrigin,
    check_daily_limit,
    system_for,
)
from triage.benchmarks.uploads.packing import pack, unpack
from triage.core import clock
from triage.core.db import db, transaction
from triage.lib.errors import InputError
from triage.toolkit.codediff.model import CodeDiff
from triage.toolkit.codediff.results import read_result
from triage.toolkit.codediff.summary import headline, short_summary


def store_code_diff(content: bytes, origin: UploadOrigin, sender: Sender) -> StoredCodeDiff:
    commit = validate_commit(origin.commit)
    with PARSING_SLOTS:
        diff = read_result(content)
        packed, texts = pack(diff), (headline(diff), short_summary(diff))
    with transaction():
        system = system_for(sender, origin)
        check_daily_limit(system, StoredCodeDiff.system_id, StoredCodeDiff.uploaded_at)
        key = {"project_id": system.project_id, "commit": commit, "system_id": system.id}
        stored = db.session.scalar(sa.select(StoredCodeDiff).filter_by(**key))
        db.session.add(stored := stored or StoredCodeDiff(**key))
        stored.uploaded_at, stored.is_clean = clock.now(), diff.is_clean
        stored.headline, stored.summary = texts
        db.session.flush()
        CODE_DIFF_FILES.delete(stored.id)
        CODE_DIFF_FILES.write(stored.id, packed)
    return stored


def content_of(stored: StoredCodeDiff) -> CodeDiff:
    if data := CODE_DIFF_FILES.read(stored.id):
        return unpack(data, CodeDiff)
    raise InputError("The code diff has just been erased.")


def select_code_diffs(project: Project) -> sa.Select[StoredCodeDiff]:
    query = sa.select(StoredCodeDiff).filter_by(project_id=project.id)
    return query.order_by(StoredCodeDiff.uploaded_at.desc(), StoredCodeDiff.id.desc())


def code_diffs_of(project_name: str, commit: str) -> list[StoredCodeDiff]:
    query = sa.select(StoredCodeDiff).join(Project, StoredCodeDiff.project)
    query = query.where(Project.key == key_of(project_name), StoredCodeDiff.commit == commit)
    return list(db.session.scalars(query.order_by(StoredCodeDiff.id)))
