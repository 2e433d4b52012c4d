"""What a transaction's locks shut out, and how SQLite's writers take turns."""

import threading
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from tests.support.database import SERVER, needs_postgresql, statements_run
from tests.support.locks import in_thread, open_transaction, wait_until_blocked
from tests.support.waiting import eventually
from triage.cases.locks import case_lock
from triage.core.db import db, dry_run_transaction, process_lock, transaction, transactions
from triage.core.db.base import is_busy
from triage.core.db.revisions import SchemaChangedError
from triage.core.db.transactions import MissingLockError
from triage.core.db.writer_queue import writer_turn
from triage.people.pool.models import Term

pytestmark = pytest.mark.postgresql

on_sqlite = pytest.mark.skipif(bool(SERVER), reason="It is about SQLite's queue.")


def can_lock(*locks):
    try:
        with transaction(*locks, wait=False):
            return True
    except sa.exc.OperationalError as error:
        if not is_busy(error):
            raise
        return False


def write(*locks):
    with transaction(*locks):
        pass


def test_a_nested_transaction_may_need_only_what_the_outer_one_has_locked(team):
    for outer, inner in [([], ["a 1"]), (["a"], ["a 1", "a 2"]), (["a 1", "b"], ["a 1"])]:
        with transaction(*outer):
            write(*inner)
    for outer, inner in [(["a"], []), (["a 1"], ["a"]), (["a 1"], ["a 1", "a 2"]), (["a"], ["ab"])]:
        with pytest.raises(MissingLockError), transaction(*outer):
            write(*inner)
    with (
        pytest.raises(RuntimeError, match="cannot be nested"),
        transaction(),
        dry_run_transaction(),
    ):
        pass


def test_the_suite_notices_a_case_that_changes_without_its_lock(team):
    case = team.case(team.assigned_bug())
    with pytest.raises(MissingLockError), transaction(case_lock(case.bug_id + 1)):
        case.revision += 1


@needs_postgresql
def test_a_lock_shuts_out_its_name_its_kind_and_whoever_runs_alone(team):
    tried = [(), ("a",), ("a 1",), ("a 2",), ("b",), ("a 1", "b")]
    for held, expected in [
        (["a 1"], [("a 2",), ("b",)]),
        (["a"], [("b",)]),
        (["a", "a 1"], [("b",)]),
        ([], []),
    ]:
        with open_transaction(team, *held):
            assert [locks for locks in tried if can_lock(*locks)] == expected


@needs_postgresql
def test_names_in_opposite_orders_do_not_deadlock(team):
    with (
        open_transaction(team, "a 1", "a 2") as commit,
        in_thread(team, lambda: write("a 1", "a 2")) as first,
        in_thread(team, lambda: write("a 2", "a 1")) as second,
    ):
        wait_until_blocked(2)
        commit()
        assert (first.result(), second.result()) == (None, None)


@needs_postgresql
def test_a_writer_that_waited_for_an_upgrade_is_refused(team):
    def upgrade():
        db.session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with (
        open_transaction(team, work=upgrade) as commit,
        in_thread(team, lambda: write("a")) as writer,
    ):
        wait_until_blocked()
        commit()
        assert isinstance(writer.exception(), SchemaChangedError)


@needs_postgresql
def test_the_next_holder_of_a_lost_process_lock_waits_for_the_last_ones_transaction(team):
    def take_over():
        with process_lock("x", wait=True):
            return can_lock("b")

    end_its_session = sa.text(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND state = 'idle' AND query ~ 'pg_advisory_lock'"
    )
    with process_lock("x", wait=True), transaction("a"):
        db.session.execute(end_its_session)
        with in_thread(team, take_over) as successor:
            assert successor.result() is False


def test_locks_and_checks_take_one_statement(team):
    with process_lock("x", wait=True), statements_run() as statements:
        write("a 1", "b 2")
    assert len([each for each in statements if not each.startswith("BEGIN")]) == 1


def test_a_connection_that_once_did_not_wait_waits_again(team):
    def try_and_then_wait():
        assert not can_lock()
        has_tried.set()
        write()
        setting = "SHOW lock_timeout" if SERVER else "PRAGMA busy_timeout"
        return db.session.scalar(sa.text(setting))

    has_tried = threading.Event()
    with open_transaction(team) as commit, in_thread(team, try_and_then_wait) as writer:
        assert has_tried.wait(60)
        commit()
        assert writer.result() == ("0" if SERVER else 60_000)


def test_a_writer_gives_up_in_time(team, monkeypatch):
    with open_transaction(team):
        monkeypatch.setattr(transactions, "WRITE_LOCK_TIMEOUT_SECONDS", 0.05)
        with pytest.raises(sa.exc.OperationalError) as caught:
            write("a")
    assert is_busy(caught.value)


@on_sqlite
def test_a_member_waits_for_one_slice_however_many_bulk_writers_there_are(team):
    """Counted in slices. All of the writers must get theirs, too."""
    slices, is_over = [], threading.Event()

    def store_slices():
        while not is_over.is_set():
            with transaction("upload", bulk=True):
                db.session.get(Term, 1).capacity += 1
                slices.append(threading.get_ident())
                is_over.wait(0.02)

    with ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(in_thread(team, store_slices))
            stack.callback(is_over.set)
        eventually(lambda: len(set(slices)) == 6)
        waits = []
        for _ in range(9):
            count = len(slices)
            eventually(lambda count=count: len(slices) > count)
            before = len(slices)
            with transaction("a"):
                waits.append(len(slices) - before)
    assert sorted(waits)[6] == 0
    assert db.session.get(Term, 1).capacity == 2 + len(slices)


def test_a_lock_file_that_cannot_be_made_stops_no_writer(tmp_path):
    with writer_turn(tmp_path / "missing" / "triage.db", 0) as is_our_turn:
        assert is_our_turn
