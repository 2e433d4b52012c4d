import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

import triage
from tests.core.db.filling import fill_empty_tables, rows_at
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.core.db import db, schema, transaction
from triage.core.db.engines import other_database
from triage.core.db.revisions import SchemaChangedError, known_revisions, latest_revision, migrate
from triage.core.db.schema import require_current_schema, upgrade_schema
from triage.core.db.transactions import schema_transaction
from triage.lib.errors import InputError

pytestmark = [pytest.mark.slow, pytest.mark.postgresql]

FIRST = known_revisions()[0]
# test_stored_files.py follows their rows.
MOVED_TO_CHUNKS = ("profile_piece", "report_piece", "code_diff_piece")


def step_to(url, revision):
    with other_database(url) as engine, schema_transaction(engine) as connection:
        migrate(connection, revision)
        fill_empty_tables(connection)


def assert_nothing_lost(before, after):
    for name in before.keys() - {"alembic_version", *MOVED_TO_CHUNKS}:
        for old, new in zip(before[name], after[name], strict=True):
            assert old.items() <= new.items(), name


def make_newer():
    with transaction():
        db.session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))


@pytest.fixture
def old_url(team, spare_url):
    step_to(spare_url, FIRST)
    team.configure(app={"database_url": spare_url})
    return spare_url


def test_each_revision_upgrades_a_database_with_rows_in_every_table(spare_url):
    before = {}
    for revision in known_revisions():
        step_to(spare_url, revision)
        assert_nothing_lost(before, after := rows_at(spare_url))
        before = after


@pytest.mark.parametrize("spare_url", ["sqlite"], indirect=True)
def test_init_backs_up_sqlite_before_an_upgrade_and_says_where(team, old_url):
    before = rows_at(old_url)
    backup = Path(re.search(r"Backed up the database to (.+)\.", team.run("init").stdout)[1])
    assert_nothing_lost(before, rows_at(old_url))
    assert "Backed up" not in team.run("init").stdout
    assert rows_at(f"sqlite:///{backup}") == before


def test_an_older_backup_is_upgraded(team, old_url, database_url):
    before = rows_at(old_url)
    assert team.run("backup", team.folder / "old").exit_code == 0
    team.configure(app={"database_url": database_url})
    assert team.run("restore", team.folder / "old", "--force").exit_code == 0
    require_current_schema()
    del before["sync_status"]
    assert_nothing_lost(before, rows_at(database_url))


def test_an_upgrade_that_fails_changes_nothing(team, old_url, monkeypatch):
    def fail_at_the_end(connection):
        migrate(connection)
        raise KeyboardInterrupt

    before = rows_at(old_url)
    monkeypatch.setattr(schema, "migrate", fail_at_the_end)
    with pytest.raises(KeyboardInterrupt):
        upgrade_schema()
    assert rows_at(old_url) == before


def test_upgrades_at_once_take_turns(team, old_url):
    def upgrade(app):
        with app.app_context():
            upgrade_schema()

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(upgrade, [team.another_process() for _ in range(3)]))
    assert rows_at(old_url)["alembic_version"] == [{"version_num": latest_revision()}]


def test_a_newer_database_is_refused_by_commands_and_by_create_app(team, spare_url):
    make_newer()
    backup, copy = ("backup", team.folder / "file"), ("db", "copy", spare_url)
    for command in (["init"], ["queue"], ["sync"], ["pool", "export"], backup, copy):
        result = team.run(*command)
        assert (result.exit_code, "from a newer version" in result.stderr) == (2, True), command
    assert "from a newer version" in team.run("check").stdout
    with pytest.raises(InputError, match="from a newer version"):
        triage.create_app(team.config)


def test_create_app_does_not_need_the_database_to_be_up(team, caplog):
    team.configure(app={"database_url": f"postgresql://me@/triage?host={team.folder}"})
    assert triage.create_app(team.config)
    assert "The database cannot be used" in caplog.text


def test_a_process_that_is_upgraded_under_changes_nothing_more(team):
    bug = team.assigned_bug()
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    team.file()
    make_newer()
    team.sandbox.requests.clear()
    with pytest.raises(SchemaChangedError):
        team.sync()
    refused = page.submit("Save draft", next_steps="Cache the style.")
    assert (refused.status, "is being upgraded" in refused.text) == (503, True)
    assert team.requests("PUT") == []
