"""The table of chunks, and the migration that moved three tables into it."""

import random
import zlib

import pytest
import sqlalchemy as sa

from tests.core.db.filling import fill_empty_tables
from tests.support.database import into_both_kinds
from triage.benchmarks.codediffs.models import CODE_DIFF_FILES
from triage.benchmarks.models import REPORT_FILES
from triage.core.db import db, transaction
from triage.core.db.engines import other_database
from triage.core.db.revisions import migrate
from triage.core.db.stored_files import CHUNK_BYTES, file_chunk
from triage.core.db.transactions import schema_transaction
from triage.evidence.profiles import files
from triage.evidence.profiles.models import PROFILE_FILES
from triage.lib.errors import WorkError

OLD_ROWS = {
    "profile_piece": [
        {"profile_id": 1, "number": number, "data": zlib.compress(bytes([number]))}
        for number in reversed(range(70))
    ],
    "report_piece": [
        {"report_id": 1, "part": "results", "number": 1, "data": b"\xff"},
        {"report_id": 1, "part": "results", "number": 0, "data": b"\0"},
        {"report_id": 1, "part": "logs", "number": 0, "data": b"log"},
    ],
    "code_diff_piece": [{"code_diff_id": 1, "number": 0, "data": b"diff"}],
}


@pytest.fixture
def upgraded(team, spare_url):
    """A database of revision 0029 whose profile, report and code diff all have the id 1."""
    with other_database(spare_url) as engine, schema_transaction(engine) as connection:
        migrate(connection, "0029")
        fill_empty_tables(connection)
        for name, rows in OLD_ROWS.items():
            table = sa.Table(name, sa.MetaData(), autoload_with=connection, resolve_fks=False)
            connection.execute(table.delete())
            connection.execute(table.insert(), rows)
    with other_database(spare_url) as engine, schema_transaction(engine) as connection:
        migrate(connection)
    team.configure(app={"database_url": spare_url})


@into_both_kinds
def test_upgraded_files_are_whole_and_each_is_deleted_with_its_owner(upgraded):
    assert b"".join(files.read(1, 70)) == bytes(range(70))
    assert [REPORT_FILES.read(1, part) for part in ("results", "logs")] == [b"\0\xff", b"log"]
    assert not REPORT_FILES.exists(1, "profiles")
    assert CODE_DIFF_FILES.read(1) == b"diff"
    # The profile is deleted with its attachment, as when a bug becomes restricted.
    for table, left in [("mirror_attachment", 4), ("code_diff", 3), ("report", 0)]:
        with transaction():
            db.session.execute(sa.table(table).delete())
            assert db.session.scalar(sa.select(sa.func.count(file_chunk.c.id))) == left
    with pytest.raises(WorkError, match="erased"):
        list(files.read(1, 70))


@into_both_kinds
def test_replacing_a_file_leaves_those_of_other_owners(upgraded):
    content = random.Random(1).randbytes(40 * CHUNK_BYTES + 1)
    with transaction():
        CODE_DIFF_FILES.delete(1)
        CODE_DIFF_FILES.write(1, content)
    assert CODE_DIFF_FILES.read(1) == content
    assert list(map(len, CODE_DIFF_FILES.read_chunks(1))) == [CHUNK_BYTES] * 40 + [1]
    assert PROFILE_FILES.exists(1)
    assert REPORT_FILES.exists(1, "logs")
