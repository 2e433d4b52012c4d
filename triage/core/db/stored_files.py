"""Stores files in the database as small chunks, since a backup loads hundreds of rows at once."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import sqlalchemy as sa

from triage.core.db.base import Base, db
from triage.core.db.transactions import transaction
from triage.lib.sequences import batched

CHUNK_BYTES = 1 << 16
_CHUNKS_PER_STATEMENT = 32

# Each `FileStore` adds a column that refers to its owners. A row has exactly one of them set.
file_chunk = sa.Table(
    "file_chunk",
    Base.metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    # Tells apart the files of an owner that has several.
    sa.Column("part", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)


class FileStore:
    """The files that belong to the rows of one table. Write and delete inside a transaction.

    A real foreign key makes the database delete the chunks with their owner, however the owner
    is deleted. A new store therefore needs a migration that adds its column and index.
    """

    def __init__(self, owner_table: str) -> None:
        owner_key = sa.ForeignKey(f"{owner_table}.id", ondelete="CASCADE")
        self._owner = sa.Column(f"{owner_table}_id", sa.Integer, owner_key)
        file_chunk.append_column(self._owner)
        sa.Index(None, self._owner, file_chunk.c.part, file_chunk.c.number, unique=True)

    def write(self, owner_id: int, content: bytes, part: str = "") -> None:
        for batch in _batches(chunks_of(content)):
            self._insert(owner_id, part, batch)

    def write_in_slices(
        self, owner_id: int, chunks: Iterable[bytes], lock: str, part: str = ""
    ) -> None:
        """Write in short transactions. Readers must ignore the file until the caller is done."""
        for batch in _batches(chunks):
            with transaction(lock, bulk=True):
                self._insert(owner_id, part, batch)

    def read(self, owner_id: int, part: str = "") -> bytes:
        """Return the whole file, or empty bytes if there is none. It is one consistent read."""
        return b"".join(db.session.scalars(self._select(owner_id, part)))

    def read_chunks(self, owner_id: int, part: str = "") -> Iterator[bytes]:
        """Yield the chunks as they were written. They end early if the file is deleted."""
        query, number = self._select(owner_id, part).limit(_CHUNKS_PER_STATEMENT), 0
        while batch := db.session.scalars(query.where(file_chunk.c.number >= number)).all():
            number += len(batch)
            yield from batch

    def exists(self, owner_id: int, part: str = "") -> bool:
        return bool(db.session.scalar(sa.select(self._select(owner_id, part).exists())))

    def is_owner(self, owner_id: sa.SQLColumnExpression[int]) -> sa.Exists:
        return sa.exists().where(self._owner == owner_id)

    def delete(self, owner_id: int) -> None:
        db.session.execute(file_chunk.delete().where(self._owner == owner_id))

    def delete_in_slices(self, owner_id: int, lock: str) -> None:
        """Delete in short transactions. Readers must be ignoring the files already."""
        own = sa.select(file_chunk.c.id).where(self._owner == owner_id)
        ids = db.session.scalars(own.order_by(file_chunk.c.number.desc())).all()
        for some in batched(ids, _CHUNKS_PER_STATEMENT):
            with transaction(lock, bulk=True):
                # SQLite may have given such an ID to another file's chunk by now.
                is_own = file_chunk.c.id.in_(some), self._owner == owner_id
                db.session.execute(file_chunk.delete().where(*is_own))

    def size(self, owner_ids: Collection[int], parts: Collection[str] = ("",)) -> int:
        """Return the total bytes of these owners' files."""
        total = sa.select(sa.func.sum(sa.func.length(file_chunk.c.data)))
        are_wanted = self._owner.in_(owner_ids), file_chunk.c.part.in_(parts)
        return db.session.scalar(total.where(*are_wanted)) or 0

    def _insert(self, owner_id: int, part: str, batch: list[tuple[int, bytes]]) -> None:
        insert = file_chunk.insert().values({self._owner.name: owner_id, "part": part})
        db.session.execute(insert, [{"number": number, "data": data} for number, data in batch])

    def _select(self, owner_id: int, part: str) -> sa.Select[bytes]:
        query = sa.select(file_chunk.c.data).where(self._owner == owner_id)
        return query.where(file_chunk.c.part == part).order_by(file_chunk.c.number)


def chunks_of(content: bytes) -> Iterator[bytes]:
    return (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))


def _batches(chunks: Iterable[bytes]) -> Iterator[list[tuple[int, bytes]]]:
    numbered = enumerate(chunks)
    while batch := list(islice(numbered, _CHUNKS_PER_STATEMENT)):
        yield batch
