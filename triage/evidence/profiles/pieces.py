"""A file as compressed rows, so that nothing ever holds the whole of it in memory."""

import hashlib
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import sqlalchemy as sa

from triage.core.db import db
from triage.core.settings import current_settings
from triage.evidence.profiles.models import Piece, Profile
from triage.evidence.settings import ProfilesSettings
from triage.lib.errors import InputError, WorkError
from triage.trackers.bugzilla.client import batched

PIECE_BYTES = 1 << 16
_PIECES_AT_ONCE = 32
# Higher levels take several times as long, which an upload would wait for.
_LEVEL = 3


@dataclass
class Packed:
    """A file that is ready to store: compressing it is too slow for a writer's turn."""

    spool: IO[bytes]
    lengths: list[int] = field(default_factory=list)
    size: int = 0
    digest: str = ""


def too_large() -> InputError:
    limit = current_settings(ProfilesSettings).max_megabytes
    return InputError(f"The file is over the limit of {limit:,} MB.", field="file")


@contextmanager
def packing(stream: IO[bytes]) -> Iterator[Packed]:
    limit, digest = current_settings(ProfilesSettings).max_bytes, hashlib.sha256()
    with tempfile.TemporaryFile() as spool:
        packed = Packed(spool)
        while data := stream.read(PIECE_BYTES):
            packed.size += len(data)
            if packed.size > limit:
                raise too_large()
            digest.update(data)
            packed.lengths.append(spool.write(zlib.compress(data, _LEVEL)))
        packed.digest = digest.hexdigest()
        yield packed


def has_room(size: int) -> bool:
    stored = db.session.scalar(sa.select(sa.func.sum(Profile.size))) or 0
    return stored + size <= current_settings(ProfilesSettings).stored_megabytes * 10**6


def write(profile: Profile, packed: Packed) -> None:
    """Call it in a transaction, for a profile that has its number and no file."""
    packed.spool.seek(0)
    for batch in batched(list(enumerate(packed.lengths)), _PIECES_AT_ONCE):
        rows = [
            {"profile_id": profile.id, "number": number, "data": packed.spool.read(length)}
            for number, length in batch
        ]
        db.session.execute(sa.insert(Piece), rows)
    profile.size = packed.size


def read(profile_id: int, size: int) -> Iterator[bytes]:
    query = sa.select(Piece.data).where(Piece.profile_id == profile_id).order_by(Piece.number)
    number = 0
    while size > 0:
        batch = db.session.scalars(query.where(Piece.number >= number).limit(_PIECES_AT_ONCE)).all()
        if not batch:
            raise WorkError("The profile was erased while it was being read.")
        number += len(batch)
        for data in map(zlib.decompress, batch):
            size -= len(data)
            yield data


def erase(profile: Profile) -> None:
    db.session.execute(sa.delete(Piece).where(Piece.profile_id == profile.id))
    profile.size = None
