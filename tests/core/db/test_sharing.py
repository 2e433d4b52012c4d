"""Several processes on one database, some of which die, freeze or lose their connection."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from jobs.schedule import JOBS
from tests.support.chat import Room
from tests.support.database import needs_postgresql
from tests.support.process import in_real_time, started
from tests.support.team import ALICE, BOB, ONE_BUG
from tests.support.waiting import eventually
from triage.cases.sync.service import deliver_due_writes
from triage.core.db import db, process_lock, transaction, transactions
from triage.core.db.base import app_context, limit_connections
from triage.core.db.locks import LockLostError, advisory_key
from triage.core.outbox.models import Message
from triage.people.pool.models import Term

pytestmark = [pytest.mark.slow, pytest.mark.postgresql]


def end_lock_sessions(engine):
    """As a restart of the server, a failover or a broken network does."""
    with engine.connect() as connection:
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory'"
            " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            " GROUP BY pid"
        )


@in_real_time
def test_a_worker_takes_over_from_one_that_is_killed_in_the_middle_of_a_write(team, mailbox):
    bugs, is_writing, is_dead = [team.file(), team.file()], threading.Event(), threading.Event()
    team.configure(bugzilla={"sync_seconds": 3600})
    team.sandbox.intercept("PUT", ONE_BUG, rewrite=lambda _: (is_writing.set(), is_dead.wait(60)))
    with started("--config", team.config, "worker", until="Running") as (first, _):
        assert is_writing.wait(60)
        with started("--config", team.config, "serve", "--port", 0, until="Listening"):
            assert len(team.requests("PUT")) == 1
            first.kill()
            first.wait()
            is_dead.set()
            eventually(lambda: [team.write_states(b) for b in bugs] == [[("assign", "sent")]] * 2)
            eventually(lambda: len(mailbox.mails) == 2)
    assert [len(team.our_comments(bug)) for bug in bugs] == [1, 1]
    assert sorted(mailbox.recipients) == [ALICE, BOB]


def test_every_job_does_its_work_once_however_many_run_it_at_once(team, mailbox):
    def tick_together(job):
        def tick(app):
            with app.app_context():
                start.wait()
                job()

        start = threading.Barrier(len(apps))
        list(threads.map(tick, apps))

    with Room() as room, ThreadPoolExecutor(3) as threads:
        team.configure(chat={"webhook_url": room.url, "notices": ["assignment"]})
        apps, bug = [team.another_process() for _ in range(3)], team.file()
        for days in (0, 0, 21, 0, 0):
            team.wait(days=days, seconds=2)
            for job, _ in JOBS.values():
                tick_together(job)
    assert team.events(bug).count(("reminded", "Perf Triage")) == 1
    assert (len(team.our_comments(bug)), len(room.posts)) == (1, 1)
    mails = Counter((mail["To"], mail["Subject"]) for mail in mailbox.mails)
    assert len(mails) >= 3  # The assignment, its reminder, and a digest.
    assert set(mails.values()) == {1}
    assert set(db.session.scalars(sa.select(Message.attempts))) == {1}


def test_a_writer_that_never_pauses_lets_others_in(team):
    """Counted in turns. Without a queue, hundreds pass before SQLite lets the other one in."""
    turns, is_over = [], threading.Event()

    def write_without_pause(app):
        with app.app_context():
            while not is_over.is_set():
                with transaction():
                    turns.append(None)
                    is_over.wait(0.02)

    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        stack.callback(is_over.set)
        thread.submit(write_without_pause, team.another_process())
        waits = []
        for _ in range(9):
            count = len(turns)
            eventually(lambda count=count: len(turns) > count)
            before = len(turns)
            with transaction():
                waits.append(len(turns) - before)
    assert sorted(waits)[4] <= 1


@needs_postgresql
def test_a_holder_that_lost_its_lock_stops_before_it_writes(team):
    bug, engine, successor = team.assigned_bug(), db.engine, team.another_process()
    team.analyze(bug)
    team.wait(seconds=2)

    def take_over():
        end_lock_sessions(engine)
        with successor.app_context():
            assert deliver_due_writes().sent == 1

    team.sandbox.intercept("GET", r"/rest/bug.*", before=take_over)
    with pytest.raises(LockLostError):
        deliver_due_writes()
    assert (team.shown(bug)[0], len(team.our_comments(bug))) == ("[qf:analyzed]", 2)


@needs_postgresql
def test_a_lost_lock_is_noticed_while_another_holds_it_and_is_left_without_an_error(team):
    with db.engine.connect() as successor, process_lock("x", wait=True):
        end_lock_sessions(db.engine)
        successor.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_key("x"))))
        with pytest.raises(LockLostError), transaction():
            pass
    with process_lock("x", wait=False) as is_ours, transaction():
        assert is_ours


@needs_postgresql
def test_a_writer_that_freezes_loses_its_turn(team, monkeypatch):
    monkeypatch.setattr(transactions, "_LONGEST_SILENCE_SECONDS", 1)

    def freeze_while_another_writes():
        with transaction():
            db.session.get(Term, 1).capacity = 7
            db.session.flush()
            monkeypatch.undo()
            with team.app.app_context(), transaction():
                db.session.get(Term, 1).capacity += 1

    with pytest.raises(sa.exc.DBAPIError):
        freeze_while_another_writes()
    assert db.session.get(Term, 1).capacity == 3


@needs_postgresql
def test_connections_have_timeouts_which_the_address_may_change(team, database_url):
    url = sa.make_url(database_url).update_query_dict({"connect_timeout": "3"})
    team.configure(app={"database_url": url.render_as_string(hide_password=False)})
    connection = db.session.connection()
    options = connection.connection.driver_connection.info.get_parameters()
    assert (options["connect_timeout"], options["keepalives_idle"]) == ("3", "30")
    # Their values read as 0 on a Unix socket.
    ours = "SELECT name FROM pg_settings WHERE source = 'session' AND name ~ '^tcp_'"
    assert len(connection.exec_driver_sql(ours).all()) == 4


@needs_postgresql
def test_more_lock_holders_than_connections_all_get_their_turn(team):
    def work(name):
        with app.app_context():
            start.wait()
            db.session.scalar(sa.select(Message.id))
            with (
                process_lock(name, wait=True),
                process_lock(f"in {name}", wait=True),
                transaction(),
            ):
                return name

    app, names, start = team.another_process(), list("aaaaaabcdefg"), threading.Barrier(12)
    limit_connections(app, 4)
    with app_context(app), ThreadPoolExecutor(12) as threads:
        assert list(threads.map(work, names, timeout=60)) == names
