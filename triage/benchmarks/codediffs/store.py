"""Stores uploaded code diffs. A new upload for the same commit and system replaces the old one."""

from typing import NamedTuple

import sqlalchemy as sa

from triage.benchmarks.codediffs.models import CODE_DIFF_FILES, StoredCodeDiff
from triage.benchmarks.history.pending import forget_results_of
from triage.benchmarks.history.validation import key_of, validate_commit
from triage.benchmarks.models import Project
from triage.benchmarks.uploads import senders
from triage.benchmarks.uploads.actions import is_small_file
from triage.benchmarks.uploads.packing import pack, unpack
from triage.benchmarks.uploads.senders import Sender, UploadOrigin
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.heavy_work import at_low_priority, run_in_child
from triage.lib.errors import InputError
from triage.toolkit.codediff.model import CodeDiff
from triage.toolkit.codediff.results import read_result
from triage.toolkit.codediff.summary import headline, short_summary


class _PackedDiff(NamedTuple):
    data: bytes
    is_clean: bool
    headline: str
    summary: str


def store_code_diff(content: bytes, origin: UploadOrigin, sender: Sender) -> StoredCodeDiff:
    commit = validate_commit(origin.commit)
    packed = _pack(content) if is_small_file(content) else run_in_child(_pack_in_child, content)
    with transaction(senders.lock_for(senders.project_key_for(sender, origin), sender)):
        system = senders.system_for(sender, origin)
        senders.check_daily_limit(system, StoredCodeDiff.system_id, StoredCodeDiff.uploaded_at)
        key = {"project_id": system.project_id, "commit": commit, "system_id": system.id}
        earlier = db.session.scalar(sa.select(StoredCodeDiff).filter_by(**key))
        db.session.add(stored := earlier or StoredCodeDiff(**key))
        stored.uploaded_at, stored.is_clean = clock.now(), packed.is_clean
        stored.headline, stored.summary = packed.headline, packed.summary
        db.session.flush()
        CODE_DIFF_FILES.delete(stored.id)
        CODE_DIFF_FILES.write(stored.id, packed.data)
    if earlier:
        forget_results_of(stored.project_id)
    return stored


def _pack(content: bytes) -> _PackedDiff:
    diff = read_result(content)
    return _PackedDiff(pack(diff), diff.is_clean, headline(diff), short_summary(diff))


def _pack_in_child(content: bytes) -> _PackedDiff:
    return at_low_priority(_pack, content)


def content_of(diff_id: int) -> CodeDiff:
    if data := CODE_DIFF_FILES.read(diff_id):
        return unpack(data, CodeDiff)
    raise InputError("The code diff has just been erased.")


def select_code_diffs(project: Project) -> sa.Select[StoredCodeDiff]:
    query = sa.select(StoredCodeDiff).filter_by(project_id=project.id)
    return query.order_by(StoredCodeDiff.uploaded_at.desc(), StoredCodeDiff.id.desc())


def code_diffs_of(project_name: str, commit: str) -> list[StoredCodeDiff]:
    query = sa.select(StoredCodeDiff).join(Project, StoredCodeDiff.project)
    query = query.where(Project.key == key_of(project_name), StoredCodeDiff.commit == commit)
    return list(db.session.scalars(query.order_by(StoredCodeDiff.id)))
