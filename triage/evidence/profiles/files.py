"""Stores a profile's file as separately compressed chunks, so it is never whole in memory."""

import hashlib
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import sqlalchemy as sa

from triage.core.db import db
from triage.core.db.stored_files import CHUNK_BYTES
from triage.core.settings import current_settings
from triage.evidence.profiles.models import PROFILE_FILES, Profile
from triage.evidence.settings import ProfilesSettings
from triage.lib.errors import InputError, WorkError

# Higher levels take several times as long, which an upload would wait for.
_COMPRESSION_LEVEL = 3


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


def write(profile: Profile, file: CompressedFile) -> None:
    """Store the file, inside a transaction. The profile must have an id and no file yet."""
    file.spool.seek(0)
    PROFILE_FILES.write_chunks(profile.id, map(file.spool.read, file.chunk_lengths))
    profile.size = file.size


def read(profile_id: int, size: int) -> Iterator[bytes]:
    for data in map(zlib.decompress, PROFILE_FILES.read_chunks(profile_id)):
        size -= len(data)
        yield data
    if size > 0:
        raise WorkError("The profile was erased while it was being read.")


def erase(profile: Profile) -> None:
    PROFILE_FILES.delete(profile.id)
    profile.size = None
