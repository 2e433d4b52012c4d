"""Flipped bits, in backups with a checksum and in those of format 1, which have none."""

# ruff: noqa: S608 - The statements are the test's own.

import random
import zlib

import pytest
import sqlalchemy as sa

from tests.core.db.filling import fill_empty_tables, rows_at
from tests.core.db.test_backups import change, refusal, succeeds
from tests.support.database import into_both_kinds
from triage.benchmarks.uploads.packing import pack
from triage.core.db.backups.files import open_backup
from triage.core.db.revisions import migrate
from triage.lib.errors import InputError

pytestmark = [pytest.mark.slow, pytest.mark.postgresql]


@pytest.fixture
def file(team):
    team.approve(team.analyzed_bug())
    succeeds(team.run("backup", file := team.folder / "nightly.backup"))
    return file


@pytest.fixture
def format_1(file):
    change(file, "PRAGMA user_version = 0")
    return file


def flipped(content, position, bit=0):
    return content[:position] + bytes([content[position] ^ 1 << bit]) + content[position + 1 :]


def test_every_flipped_bit_is_found(team, file, database_url):
    whole, dice, before = file.read_bytes(), random.Random(1), rows_at(database_url)
    for position in [*range(100), *dice.sample(range(len(whole)), 100), len(whole) - 1]:
        file.write_bytes(flipped(whole, position, dice.randrange(8)))
        with pytest.raises(InputError, match="damaged"), open_backup(file):
            pass
    file.write_bytes(flipped(whole, whole.index(b"Scrolling is slow")))
    assert "does not match its checksum" in refusal(team.run("restore", file, "--force"))
    assert rows_at(database_url) == before


@into_both_kinds
def test_format_1_restores_with_a_warning(team, format_1, database_url, spare_url):
    team.configure(app={"database_url": spare_url})
    assert "has no checksum" in succeeds(team.run("restore", format_1)).stderr
    assert rows_at(spare_url)["event"] == rows_at(database_url)["event"]
    succeeds(team.run("backup", format_1))
    assert succeeds(team.run("restore", format_1, "--force")).stderr == ""


def test_in_format_1_what_can_be_found_is_refused(team, format_1, database_url):
    whole, before = format_1.read_bytes(), rows_at(database_url)
    for statement, cause in [
        ("DROP TABLE term", "term is missing"),
        ("ALTER TABLE member RENAME name TO nbme", "other columns"),
        ("UPDATE term SET member_id = 99", "refers to one that does not exist"),
        ("UPDATE member SET name = CAST(name AS BLOB)", "wrong type"),
        ("UPDATE member SET name = CAST(x'c3' AS TEXT)", "cannot be read"),
        ("UPDATE event SET learnt_at = '2026-93-04 12:00:00'", "cannot be read"),
        ("UPDATE outbox SET intent = '{\"step\"; 1}'", "cannot be read"),
        ("UPDATE event SET kind = 'approvee'", "unknown kind"),
        ("UPDATE alembic_version SET version_num = '0p23'", "or damaged"),
    ]:
        format_1.write_bytes(whole)
        change(format_1, statement)
        assert cause in refusal(team.run("restore", format_1, "--force")), statement
    for text in (b"CREATE TABLE", b"AUTOINCREMENT", b"SQLite format"):
        format_1.write_bytes(flipped(whole, whole.rindex(text), 7))
        assert "damaged" in refusal(team.run("restore", format_1, "--force"))
    assert rows_at(database_url) == before


@pytest.mark.parametrize(
    ("table", "packed"),
    [("profile_piece", zlib.compress(b"frames" * 99)), ("code_diff_piece", pack(["line"] * 99))],
    ids=["zlib", "xz"],
)
def test_in_format_1_compressed_files_are_held_to_their_checksums(team, table, packed):
    file = team.folder / "old.backup"
    with sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool).begin() as connection:
        migrate(connection, "0023")
        fill_empty_tables(connection)
    # The made-up rows hold no real files.
    for statement in (
        *(f"DELETE FROM {name}" for name in ("profile_piece", "code_diff_piece", "report_piece")),
        "DELETE FROM pull_verdict",
        "UPDATE profile SET packed_summary = NULL",
        "UPDATE hint_learning SET model = NULL",
    ):
        change(file, statement)
    owner = table.replace("piece", "id")
    change(file, f"INSERT INTO {table} ({owner}, number, data) VALUES (1, 0, x'{packed.hex()}')")
    with open_backup(file):
        pass
    change(file, f"UPDATE {table} SET data = x'{flipped(packed, len(packed) // 2).hex()}'")
    assert f"{table} holds a value" in refusal(team.run("restore", file, "--force"))
