"""A disk that is full, and a database that goes away."""

from contextlib import contextmanager
from itertools import count

import pytest
import sqlalchemy as sa

from benchmarks.faults.machine import Connections, Steps, fill_disk
from tests.support.team import ALICE, ONE_BUG
from tests.support.visitor import Visitor
from triage.cases.sync.models import skipped_bugs
from triage.cases.sync.service import deliver_due_writes
from triage.core.db import db
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import create_token

pytestmark = pytest.mark.postgresql


@contextmanager
def full_disk():
    if db.engine.dialect.name != "sqlite":
        pytest.skip("The limit on files binds this process, and not a server.")
    make_room = fill_disk()
    try:
        yield
    finally:
        make_room()


def test_on_a_full_disk_pages_are_read_and_a_form_gives_its_text_back(team):
    bug = team.assigned_bug()
    alice = Visitor(team, ALICE)
    typed = {"component": "Core::Layout", "priority": "p1", "next_steps": "Hours of work."}
    with full_disk():
        form = alice.open(f"/bugs/{bug}")
        refusal = form.submit("Submit", **typed)
    assert (form.status, refusal.status) == (200, 503)
    assert refusal.text_of("#typed") == "Hours of work."
    assert team.state(bug) == ("assigned", ALICE)
    assert form.submit("Submit", **typed).status == 200
    assert team.state(bug) == ("analyzed", ALICE)


def test_on_a_full_disk_the_api_is_read(team):
    client = team.another_process().test_client()
    headers = {"Authorization": f"Bearer {create_token(require_member(ALICE))}"}
    with full_disk():
        response = client.get("/api/v1/cases", headers=headers)
    assert response.status_code == 200


def test_on_a_full_disk_a_command_names_the_cause_and_writes_nothing(team):
    bug = team.file()
    with full_disk():
        result = team.run("sync")
    assert (result.exit_code, team.our_comments(bug)) == (1, [])
    assert "The database cannot be used" in result.stderr
    assert team.sync().is_complete


@pytest.mark.parametrize("address", ["/", "/api/v1/cases"])
def test_without_a_database_a_request_is_told_to_come_back(team, address):
    alice = Visitor(team, ALICE)
    with alice.client.application.app_context():
        engine, connections = db.engine, Connections()
    sa.event.listen(engine, "before_cursor_execute", lambda *_statement: connections.cut())
    page = alice.open(address, environ_base={"HTTP_AUTHORIZATION": "Bearer any"})
    assert (page.status, "unreachable" in page.response.text) == (503, True)


@pytest.mark.parametrize("address", ["/bugs/{}", "/api/v1/cases/{}"])
def test_a_connection_cut_at_any_statement_spoils_no_more_than_that_request(team, address):
    address, alice = address.format(team.assigned_bug()), Visitor(team, ALICE)
    key = {"HTTP_AUTHORIZATION": f"Bearer {create_token(require_member(ALICE))}"}
    db.session.close()
    with alice.client.application.app_context():
        engine, connections = db.engine, Connections()
    steps, statuses = Steps(), set()
    sa.event.listen(engine, "before_cursor_execute", steps.take)
    for step in count(1):
        steps.taken, steps.planned = 0, {step: connections.cut}
        statuses.add(alice.open(address, environ_base=key).status)
        if steps.planned:
            break
    assert statuses == {200, 503}


def test_a_database_that_goes_during_delivery_ends_the_run_and_is_not_called_our_fault(team):
    bugs = [team.assigned_bug(), team.assigned_bug()]
    for bug in bugs:
        team.analyze(bug)
    connections, cuts = Connections(), []
    team.sandbox.intercept("PUT", ONE_BUG, before=lambda: cuts.append(connections.cut))
    sa.event.listen(db.engine, "commit", lambda _connection: cuts and cuts.pop()())
    with pytest.raises(sa.exc.DBAPIError):
        deliver_due_writes()
    assert [len(team.our_comments(bug)) for bug in bugs] == [2, 1]
    assert team.sync().is_complete
    assert [len(team.our_comments(bug)) for bug in bugs] == [2, 2]


def test_an_outage_during_a_pull_is_not_blamed_on_a_bug(team, monkeypatch):
    def fail(*_arguments, **_options):
        raise sa.exc.OperationalError("INSERT", None, OSError("disk is full"))

    bug = team.file()
    with monkeypatch.context() as patch:
        patch.setattr("triage.cases.sync.pull.batches.ingest_snapshots", fail)
        assert "disk is full" in team.run("sync").stderr
    assert skipped_bugs() == []
    team.sync()
    assert team.state(bug) == ("assigned", ALICE)
