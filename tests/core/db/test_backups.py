import sqlite3
import stat
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.core.db.filling import rows_at
from tests.support.database import into_both_kinds
from tests.support.team import ALICE
from triage.core.db import db, transaction
from triage.core.db.backups import files, transfer
from triage.core.db.backups.files import add_checksum
from triage.core.db.engines import other_database
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import create_token, list_tokens, revoke_token

pytestmark = pytest.mark.postgresql


@pytest.fixture
def file(team):
    return team.folder / "nightly.backup"


def succeeds(result):
    assert result.exit_code == 0, result.stderr
    return result


def refusal(result, status=2):
    assert result.exit_code == status, result.output
    return result.stderr


def change(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.slow
@into_both_kinds
def test_a_backup_restores_every_row_of_every_table(filled, database_url, spare_url, file):
    before = rows_at(database_url)
    assert all(before.values())
    succeeds(filled.run("backup", file))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    filled.configure(app={"database_url": spare_url})
    succeeds(filled.run("restore", file))

    before["sync_status"][0] |= {"attempted_at": None, "swept_at": None}
    before["outbox"][-1] |= {"attempts": 1}
    assert rows_at(spare_url) == before
    assert [path.name for path in filled.folder.glob("nightly*")] == [file.name]


@pytest.mark.slow
@into_both_kinds
def test_a_copy_there_and_back_changes_nothing(filled, database_url, spare_url):
    before, back = rows_at(database_url), f"sqlite:///{filled.folder}/new/back.db"
    assert "is not in the copy" in succeeds(filled.run("db", "copy", spare_url)).stderr
    filled.configure(app={"database_url": spare_url})
    assert succeeds(filled.run("db", "copy", back)).stderr == ""
    assert rows_at(spare_url) == rows_at(back) == before


@pytest.mark.slow
@into_both_kinds
def test_work_goes_on_in_a_copy_and_no_number_is_given_out_again(team, spare_url):
    bug = team.analyzed_bug()
    create_token(require_member(ALICE))
    revoke_token(revoked := list_tokens()[0].id)
    succeeds(team.run("db", "copy", spare_url))
    team.configure(app={"database_url": spare_url})
    create_token(require_member(ALICE))
    assert list_tokens()[0].id > revoked
    team.approve(bug)
    assert team.sync().is_complete
    assert (team.shown(bug)[0], len(team.our_comments(bug))) == ("[qf:p1]", 3)
    with pytest.raises(sa.exc.IntegrityError), transaction():
        db.session.execute(sa.text("DELETE FROM member"))


def test_a_copy_is_of_one_moment_and_holds_up_no_writer(team, database_url, spare_url, monkeypatch):
    before, copy_rows = rows_at(database_url), transfer._copy_rows

    def write_meanwhile(*arguments):
        with team.app.app_context(), transaction():
            db.session.execute(sa.text("UPDATE term SET capacity = capacity + 1"))
        copy_rows(*arguments)

    monkeypatch.setattr(transfer, "_copy_rows", write_meanwhile)
    succeeds(team.run("db", "copy", spare_url))
    assert rows_at(spare_url) == before != rows_at(database_url)


def test_a_copy_that_loses_rows_leaves_nothing_behind(team, spare_url, monkeypatch):
    monkeypatch.setattr(transfer, "_copy_rows", lambda *_: None)
    assert "0 arrived" in refusal(team.run("db", "copy", spare_url), 1)
    assert rows_at(spare_url) == {}


def test_a_copy_goes_into_an_empty_database_only(team, database_url, spare_url):
    assert "not empty" in refusal(team.run("db", "copy", database_url))
    with other_database(spare_url) as engine, engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE invoice (amount INTEGER)")
    assert "another program's" in refusal(team.run("db", "copy", spare_url))
    assert list(rows_at(spare_url)) == ["invoice"]


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("postgresql://me:hunter2@/triage?host={folder}", 1),
        ("postgresql://me:one@hunter2@/triage?host={folder}", 2),
        ("mysql://me:hunter2@/triage", 2),
    ],
)
def test_no_message_holds_a_password(team, url, status):
    result = team.run("db", "copy", url.format(folder=team.folder))
    assert "hunter2" not in refusal(result, status) + result.stdout


def test_a_bad_file_is_refused_and_changes_nothing(team, database_url, file):
    succeeds(team.run("backup", file))
    whole, before = file.read_bytes(), rows_at(database_url)
    for content, statement, status, cause in [
        (whole[:-1], None, 2, "cut short"),
        (whole[:-4096], None, 2, "cut short"),
        (whole[:50], None, 2, "cut short"),
        (whole[:8192] + b"\xff" * 4096 + whole[12288:], None, 2, "damaged"),
        (b"", None, 2, "not a backup"),
        (b"name,email\n", None, 2, "not a backup"),
        (b"", "CREATE TABLE invoice (amount)", 2, "not a backup"),
        (whole, "UPDATE member SET name = 'Mallory'", 2, "does not match its checksum"),
        (whole, "DROP TABLE term", 2, "does not match its checksum"),
    ]:
        file.write_bytes(content)
        if statement:
            change(file, statement)
        assert cause in refusal(team.run("restore", file, "--force"), status)
    file.write_bytes(whole)
    change(file, "UPDATE alembic_version SET version_num = '9999'")
    add_checksum(file)
    assert "from a newer version;" in refusal(team.run("restore", file, "--force"))
    assert "Cannot read" in refusal(team.run("restore", team.folder / "typo"))
    assert rows_at(database_url) == before


def test_only_force_restores_over_data_or_a_running_service(team, file):
    succeeds(team.run("backup", file))
    bug = team.assigned_bug()
    assert "in use" in refusal(team.run("restore", file))
    team.configure()
    assert "not empty" in refusal(team.run("restore", file))
    assert team.case(bug)
    succeeds(team.run("restore", file, "--force"))
    assert team.case(bug) is None


def test_a_database_fresh_from_init_counts_as_empty(team, spare_url, file):
    succeeds(team.run("backup", file))
    team.configure(app={"database_url": spare_url})
    succeeds(team.run("init"))
    succeeds(team.run("restore", file))
    assert require_member(ALICE)


def test_force_is_the_way_back_from_a_newer_version(team, database_url, file):
    succeeds(team.run("backup", file))
    before = rows_at(database_url)
    with transaction():
        db.session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
        db.session.execute(sa.text("CREATE TABLE novelty (id INTEGER)"))
    succeeds(team.run("restore", file, "--force"))
    assert rows_at(database_url) == before


def test_a_backup_replaces_an_earlier_one_and_no_other_file(team, file):
    succeeds(team.run("backup", file))
    succeeds(team.run("backup", file))
    settings = team.config.read_text()
    assert "is not a backup;" in refusal(team.run("backup", team.config))
    assert "no folder" in refusal(team.run("backup", team.folder / "typo" / "file"))
    assert team.config.read_text() == settings


def test_a_database_is_not_its_own_backup(team):
    team.configure(app={"database_url": "sqlite:///own.db"})
    succeeds(team.run("init"))
    for command, name in [("backup", "own.db"), ("backup", "own.db-wal"), ("restore", "own.db")]:
        assert "database itself" in refusal(team.run(command, team.folder / name))


def test_a_backup_that_comes_out_damaged_leaves_the_last_one(team, file, monkeypatch):
    succeeds(team.run("backup", file))
    last = file.read_bytes()
    monkeypatch.setattr(files, "_fill", lambda draft, _: draft.write_bytes(last[:-4096]))
    assert "failed verification" in refusal(team.run("backup", file), 1)
    assert file.read_bytes() == last
    assert list(team.folder.glob("nightly*")) == [file]
