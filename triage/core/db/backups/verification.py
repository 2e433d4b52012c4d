"""Checks a backup without a checksum for corruption.

It cannot detect a changed character in a value that no index, foreign key or compression covers.
"""

import lzma
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

import sqlalchemy as sa

from triage.core.db.backups.transfer import table_names
from triage.core.db.base import Base
from triage.core.db.revisions import migrate

# The errors that the driver, SQLAlchemy and the parsers raise on corrupt data.
READ_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, ValueError, TypeError)

_STORAGE_CLASSES = {
    (sa.Boolean, sa.Integer, sa.Float): ("integer", "real"),
    (sa.String, sa.Date, sa.DateTime): ("text",),
    (sa.LargeBinary,): ("blob",),
}
# A file of a later revision is a copy of the database itself, or had its checksum removed.
_LAST_OF_FORMAT_1 = "0023"
_CHUNK_BYTES = 1 << 20


def _unpack_zlib(chunks: Iterator[bytes]) -> None:
    for chunk in chunks:
        zlib.decompress(chunk)


def _unpack_xz(chunks: Iterator[bytes]) -> None:
    """Decompress the data after its version byte, which was always 1 in format 1."""
    packed, stream = b"".join(chunks), lzma.LZMADecompressor()
    stream.decompress(packed[1:], _CHUNK_BYTES)
    while not (stream.eof or stream.needs_input):
        stream.decompress(b"", _CHUNK_BYTES)
    if packed[:1] != b"\x01" or not stream.eof:
        raise lzma.LZMAError


# Compressed data has checksums of its own. These are the columns of the releases that wrote
# format 1, so the list does not grow with later ones.
_COMPRESSED: dict[tuple[str, str], Callable[[Iterator[bytes]], None]] = {
    ("profile", "packed_summary"): _unpack_zlib,
    ("profile_piece", "data"): _unpack_zlib,
    ("hint_learning", "model"): _unpack_zlib,
    ("report_piece", "data"): _unpack_xz,
    ("code_diff_piece", "data"): _unpack_xz,
    ("pull_verdict", "packed_comparison"): _unpack_xz,
    ("pull_verdict", "packed_deltas"): _unpack_xz,
}


def find_damage(backup: sa.Connection, revision: str) -> str | None:
    """Return the first problem found, worded to follow "it is damaged:"."""
    present, metadata = table_names(backup), sa.MetaData()
    for name, columns in _columns_at(revision).items():
        if name not in present:
            return f"the table {name} is missing"
        try:
            if _columns_of(backup, name) != columns:
                return f"the table {name} has other columns than it should"
            table = sa.Table(name, metadata, autoload_with=backup, resolve_fks=False)
            if backup.exec_driver_sql(f'PRAGMA foreign_key_check("{name}")').first():
                return f"a row of the table {name} refers to one that does not exist"
            if _has_wrong_types(backup, table):
                return f"the table {name} holds a value of the wrong type"
            for _row in backup.execute(table.select()):
                pass  # Reading decodes each text, and parses each date and each JSON value.
            if revision <= _LAST_OF_FORMAT_1:
                _unpack_compressed(backup, table)
        except (*READ_ERRORS, zlib.error, lzma.LZMAError):
            return f"the table {name} holds a value that cannot be read"
    return None


def find_unknown_enum_value(upgraded: sa.Connection) -> str | None:
    """Like `find_damage`, for enum values. Only the models list them, so migrate first."""
    present = table_names(upgraded)
    for table in Base.metadata.tables.values():
        for column in table.columns if table.name in present else ():
            if isinstance(column.type, sa.Enum):
                is_unknown = sa.cast(column, sa.Text).not_in(column.type.enums)
                if upgraded.scalar(sa.select(sa.exists().where(is_unknown))):
                    return f"the table {table.name} holds an unknown {column.name}"
    return None


@cache
def _columns_at(revision: str) -> dict[str, set[tuple[object, ...]]]:
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        migrate(scratch, revision)
        return {name: _columns_of(scratch, name) for name in sorted(table_names(scratch))}


def _columns_of(connection: sa.Connection, table: str) -> set[tuple[object, ...]]:
    query = 'SELECT name, type, "notnull", pk FROM pragma_table_info(?)'
    return {tuple(row) for row in connection.exec_driver_sql(query, (table,))}


def _has_wrong_types(backup: sa.Connection, table: sa.Table) -> bool:
    faults = [
        sa.func.typeof(column).not_in((*stored_as, "null"))
        for column in table.columns
        for kind, stored_as in _STORAGE_CLASSES.items()
        if isinstance(column.type, kind)
    ]
    return bool(backup.scalar(sa.select(sa.exists().where(sa.or_(sa.false(), *faults)))))


def _unpack_compressed(backup: sa.Connection, table: sa.Table) -> None:
    for column in table.columns:
        if unpack := _COMPRESSED.get((table.name, column.name)):
            # The rows that differ only in `number` are the chunks of one file.
            owner = [key for key in table.primary_key if key.name != "number"]
            query = sa.select(column, *owner).where(column.is_not(None))
            rows = backup.execute(query.order_by(*table.primary_key))
            for _, chunks in groupby(rows, key=lambda row: row[1:]):
                unpack(row[0] for row in chunks)
