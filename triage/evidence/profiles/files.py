"""Stores a profile's file as separately compressed chunks, so it is never whole in memory.

A file counts only while its profile has a `size`. So a large one is written before that is set,
and deleted after it is cleared, in short transactions.
"""

import hashlib
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

import sqlalchemy as sa

from triage.cases.locks import case_lock
from triage.core.db import db, process_lock, transaction
from triage.core.db.queries import execute_bulk
from triage.core.db.stored_files import CHUNK_BYTES
from triage.core.heavy_work import heavy_slot
from triage.core.settings import current_settings
from triage.evidence.profiles.models import PROFILE_FILES, Origin, Profile, ProfileState
from triage.evidence.settings import ProfilesSettings
from triage.lib.errors import InputError, WorkError

# Higher levels take several times as long, which an upload would wait for.
_COMPRESSION_LEVEL = 3
# Up to this original size, a file is written or deleted in one transaction.
MAX_SMALL_BYTES = 5_000_000
# Guards the total size of the files. Also the process lock of those who write one in slices.
FILES_LOCK = "profile-files"

# One whose large file is being written or deleted.
_IS_HIDDEN_UPLOAD = (Profile.origin == Origin.UPLOAD) & (Profile.state == ProfileState.IGNORED)


@dataclass
class CompressedFile:
    """A file that is ready to store. Compressing is too slow to do inside a transaction."""

    spool: IO[bytes]
    chunk_lengths: list[int] = field(default_factory=list)
    size: int = 0
    digest: str = ""


def too_large_error() -> InputError:
    limit = current_settings(ProfilesSettings).max_megabytes
    return InputError(f"The file is over the limit of {limit:,} MB.", field="file")


@contextmanager
def compress(stream: IO[bytes]) -> Iterator[CompressedFile]:
    limit, digest = current_settings(ProfilesSettings).max_bytes, hashlib.sha256()
    with tempfile.TemporaryFile() as spool:
        file = CompressedFile(spool)
        while data := stream.read(CHUNK_BYTES):
            file.size += len(data)
            if file.size > limit:
                raise too_large_error()
            digest.update(data)
            file.chunk_lengths.append(spool.write(zlib.compress(data, _COMPRESSION_LEVEL)))
        file.digest = digest.hexdigest()
        yield file


def has_room(size: int) -> bool:
    stored = db.session.scalar(sa.select(sa.func.sum(Profile.size))) or 0
    return stored + size <= current_settings(ProfilesSettings).stored_megabytes * 10**6


@contextmanager
def writing(bug_id: int, size: int) -> Iterator[None]:
    """Surround the steps that store a file. For a small one, they are one transaction."""
    if size <= MAX_SMALL_BYTES:
        with transaction(case_lock(bug_id), FILES_LOCK):
            yield
        return
    with heavy_slot(), process_lock(FILES_LOCK, wait=True):
        _erase_unused()
        try:
            yield
        finally:
            _erase_unused()


def write(profile: Profile, file: CompressedFile) -> None:
    """Write the file inside `writing`. It counts once the caller sets the profile's size."""
    file.spool.seek(0)
    chunks = map(file.spool.read, file.chunk_lengths)
    # The profile may be erased between two slices, which the caller then finds.
    with suppress(sa.exc.IntegrityError):
        PROFILE_FILES.write_in_slices(profile.id, chunks, case_lock(profile.bug_id))


def read(profile_id: int, size: int) -> Iterator[bytes]:
    for data in map(zlib.decompress, PROFILE_FILES.read_chunks(profile_id)):
        size -= len(data)
        yield data
    if size > 0:
        raise WorkError("The profile was erased while it was being read.")


def erase(profile: Profile) -> None:
    """Erase the file, in a transaction. Afterwards call `erase_unused`, for a large one."""
    if profile.size is not None and profile.size <= MAX_SMALL_BYTES:
        PROFILE_FILES.delete(profile.id)
    profile.size = None


def erase_unused() -> None:
    """Delete the large files that were erased or never finished, and the hidden uploads."""
    if db.session.scalar(sa.select(_unused().exists())):
        with process_lock(FILES_LOCK, wait=True):
            _erase_unused()


def _unused() -> sa.Select[int, int]:
    is_unused = Profile.size.is_(None) & PROFILE_FILES.is_owner(Profile.id)
    return sa.select(Profile.id, Profile.bug_id).where(is_unused | _IS_HIDDEN_UPLOAD)


def _erase_unused() -> None:
    db.session.rollback()
    for profile_id, bug_id in db.session.execute(_unused()).all():
        PROFILE_FILES.delete_in_slices(profile_id, case_lock(bug_id))
        with transaction(case_lock(bug_id)):
            execute_bulk(sa.delete(Profile).where(Profile.id == profile_id, _IS_HIDDEN_UPLOAD))
