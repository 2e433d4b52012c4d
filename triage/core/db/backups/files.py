"""Writes and reads backup files, which are SQLite databases with a checksum."""

import os
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from triage.core.db.backups.transfer import (
    Counts,
    count_rows,
    is_installation,
    snapshot,
    table_names,
    transfer,
)
from triage.core.db.backups.verification import READ_ERRORS, find_damage
from triage.core.db.engines import sqlite_file
from triage.core.db.revisions import known_revisions, stored_revision
from triage.lib.errors import InputError, WorkError
from triage.lib.unpacking import iter_chunks

# Fields of SQLite's file header. The checksum is stored in its "user version".
_PAGE_SIZE_AT, _CHECKSUM_AT, _ID_AT = slice(16, 18), slice(60, 64), slice(68, 72)
_APPLICATION_ID = b"PTrg"
_NO_CHECKSUM = bytes(4)
_SQLITE_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100


def add_checksum(file: Path) -> None:
    """Write the checksum into the file. No connection to it may be open."""
    checksum = _compute_checksum(file)
    with file.open("r+b") as stream:
        stream.seek(_CHECKSUM_AT.start)
        stream.write(checksum)


def has_checksum(file: Path) -> bool:
    return _read_header(file)[_CHECKSUM_AT] != _NO_CHECKSUM


def _compute_checksum(file: Path) -> bytes:
    with file.open("rb") as stream:
        crc = zlib.crc32(stream.read(_CHECKSUM_AT.stop)[: _CHECKSUM_AT.start])
        for chunk in iter_chunks(stream):
            crc = zlib.crc32(chunk, crc)
    return (crc or 1).to_bytes(4)


class DamagedBackupError(InputError):
    def __init__(self, file: Path, damage: str) -> None:
        super().__init__(f"{file} is cut short or damaged: {damage}. Take another backup.")


def write_backup(engine: sa.Engine, file: Path) -> Counts:
    """Back up a consistent snapshot while others write. Verify it, then move it to `file`."""
    try:
        _require_replaceable(file, engine)
        with _atomic_file(file) as draft:
            _fill(draft, engine)
            add_checksum(draft)
            return _verify(draft)
    except OSError as error:
        raise WorkError(f"Cannot write {file}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise WorkError(f"Cannot write {file}: {error}.") from None


@contextmanager
def open_backup(file: Path) -> Iterator[sa.Connection]:
    """Open a backup. Raise if it is damaged, another program's, or from a newer version."""
    try:
        header, size = _read_header(file), file.stat().st_size
        has_our_id, is_checksummed = header[_ID_AT] == _APPLICATION_ID, has_checksum(file)
        is_changed = is_checksummed and header[_CHECKSUM_AT] != _compute_checksum(file)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    if not (has_our_id or header.startswith(_SQLITE_MAGIC)):
        raise InputError(f"{file} is not a backup of Perf Triage.")
    if is_changed and has_our_id:
        raise DamagedBackupError(file, "its content does not match its checksum")
    # SQLite would fill up the last page with zeros.
    if size < _HEADER_BYTES or size % (int.from_bytes(header[_PAGE_SIZE_AT]) or 1):
        raise DamagedBackupError(file, "it ends in the middle of a page")
    with _connect(file, "ro") as connection:
        revision = _revision_of(connection, file)
        if is_changed:
            raise DamagedBackupError(file, "its content does not match its checksum")
        if not is_checksummed and (damage := find_damage(connection, revision)):
            raise DamagedBackupError(file, damage)
        yield connection


def is_database_file(file: Path, engine: sa.Engine) -> bool:
    database = sqlite_file(engine)
    parts = (f"{database.resolve()}{end}" for end in ("", "-wal", "-shm")) if database else ()
    return str(file.resolve()) in parts


def _require_replaceable(file: Path, engine: sa.Engine) -> None:
    if is_database_file(file, engine):
        raise InputError(f"{file} is the database itself; choose another name.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    if file.exists() and not (file.is_file() and _is_empty_or_backup(file)):
        raise InputError(f"{file} exists and is not a backup; choose another name.")


def _is_empty_or_backup(file: Path) -> bool:
    header = _read_header(file)
    return not header or header[_ID_AT] == _APPLICATION_ID


def _fill(draft: Path, engine: sa.Engine) -> None:
    if sqlite_file(engine):
        # Much faster than copying rows, and it also leaves out free pages with deleted text.
        with closing(engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM INTO ?", (str(draft),))
    else:
        with snapshot(engine) as source, _connect(draft, "rw") as target:
            transfer(source, target)
    with closing(sqlite3.connect(draft)) as finished:
        finished.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")


def _verify(draft: Path) -> Counts:
    try:
        with open_backup(draft) as written:
            return count_rows(written, table_names(written))
    except InputError:
        raise WorkError("The backup failed verification, so it was not kept.") from None


@contextmanager
def _atomic_file(file: Path) -> Iterator[Path]:
    """Yield an empty file that only its owner can read, then move it to `file` atomically."""
    with tempfile.TemporaryDirectory(".part", f"{file.name}.", file.parent) as folder:
        draft = Path(folder, file.name).absolute()
        draft.touch(mode=0o600)
        yield draft
        _fsync(draft)
        draft.replace(file)
    _fsync(file.parent)


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _connect(file: Path, mode: str) -> Iterator[sa.Connection]:
    """Open the file in one transaction. Avoid WAL mode, which would create two more files."""
    uri = f"{file.absolute().as_uri()}?mode={mode}"
    engine = sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, uri=True, isolation_level=None),
        poolclass=sa.NullPool,
        hide_parameters=True,
    )
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")
        yield connection


def _read_header(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEADER_BYTES)


def _revision_of(backup: sa.Connection, file: Path) -> str:
    """Return the schema revision. Raise if the file is corrupt or the revision is unknown."""
    try:
        is_sound = backup.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok"
        revision = stored_revision(backup) if is_sound and is_installation(backup) else None
    except (*READ_ERRORS, sa.exc.MultipleResultsFound):
        is_sound = False
    if not is_sound:
        raise DamagedBackupError(file, "SQLite cannot read all of it")
    if not revision:
        raise InputError(f"{file} is not a backup of Perf Triage.")
    if revision not in known_revisions():
        doubt = "" if has_checksum(file) else ", or damaged"
        raise InputError(f"{file} is from a newer version{doubt}; upgrade Perf Triage to use it.")
    return revision
