"""`/health/ready`, `triage status` and `triage check` on a database that cannot be written."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.core.db.test_outages import full_disk
from tests.support.database import SERVER, everything_stored, needs_postgresql
from triage.core.db import db, transaction

pytestmark = pytest.mark.postgresql

on_sqlite = pytest.mark.skipif(bool(SERVER), reason="It is about SQLite's file.")


def ready(team):
    return team.another_process().test_client().get("/health/ready")


def assert_unwritable(team, cause):
    answer = ready(team)
    assert (answer.status_code, answer.json["problem"]) == (503, "database cannot be written")
    for command in ("status", "check"):
        result = team.run(command)
        assert (result.exit_code, cause in " ".join(result.stdout.split())) == (1, True)


def test_the_probe_changes_nothing_and_minds_no_pause_outage_or_other_writer(team):
    team.sandbox.stop()
    team.sync()
    team.run("pause")
    before = everything_stored()
    assert ready(team).status_code == 200
    with transaction():
        assert ready(team).status_code == 200
    assert everything_stored() == before


def test_it_is_not_ready_while_the_system_refuses_writes(team):
    # As in a running service, SQLite has its -shm file. Without that it could not even read.
    assert ready(team).status_code == 200
    with full_disk():
        assert_unwritable(team, "cannot be written")
    assert ready(team).status_code == 200


@on_sqlite
def test_it_is_not_ready_with_room_for_just_a_tiny_write(team, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=8192))
    assert_unwritable(team, "the disk is full")


@on_sqlite
def test_it_is_not_ready_while_another_program_keeps_the_database_locked(team):
    with closing(sqlite3.connect(db.engine.url.database, isolation_level=None)) as shell:
        shell.execute("BEGIN IMMEDIATE")
        for file in team.folder.glob("triage.db*"):
            os.utime(file, (time.time() - 120,) * 2)
        assert ready(team).status_code == 503
    assert ready(team).status_code == 200


@needs_postgresql
def test_it_is_not_ready_on_a_read_only_postgresql(team):
    with transaction():
        name = db.engine.url.database
        db.session.execute(sa.text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
    assert_unwritable(team, "read-only transaction")
