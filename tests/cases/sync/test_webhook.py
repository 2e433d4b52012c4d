import logging
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs import webhook_queue as job
from tests.support.team import ALICE, NOBODY, RITA, TAG, on_mozilla
from tests.support.waiting import eventually
from triage.cases.models import Case
from triage.cases.sync.models import QueuedBug, sync_status
from triage.cases.sync.pull import webhook_queue
from triage.cases.sync.pull.webhook_queue import enqueue_bug
from triage.cases.sync.service import deliver_due_writes
from triage.core.db import db
from triage.lib.errors import InputError
from triage.sandbox.background import run_periodically
from triage.sandbox.bugzilla import Webhook
from triage.sandbox.fake_server import Listener

SECRET = "a-secret-that-is-long-enough"
SIGNED = {"X-Triage-Secret": SECRET}


@pytest.fixture
def hook(team):
    """The fake Bugzilla's webhook, posting over HTTP to an installation under a sub-path."""
    team.configure(app={"base_url": "http://127.0.0.1/perf"}, bugzilla={"webhook_secret": SECRET})
    team.catch_up()
    with closing(Listener(0, team.app)) as server:
        url = f"http://127.0.0.1:{server.server_port}/perf/hooks/bugzilla"
        yield Webhook(team.site, url, SIGNED)


def work(team):
    team.wait(seconds=15)
    db.session.rollback()
    job.run()
    deliver_due_writes()


def post(team, headers=SIGNED, **body):
    client = team.app.test_client()
    return client.post("/hooks/bugzilla", headers=headers, **body).status_code


def stored(column):
    db.session.rollback()
    return sorted(db.session.scalars(sa.select(column)))


@on_mozilla
def test_a_tagged_bug_is_assigned_without_a_poll_and_our_write_starts_no_loop(team, hook):
    polled = sync_status().last_pull_began
    bug = team.file()
    with run_periodically(hook.deliver, 0.05):
        eventually(lambda: stored(QueuedBug.bug_id))
    work(team)
    assert team.shown(bug) == (TAG, ALICE, [])
    assert [kind for kind, _ in team.events(bug)] == ["tagged", "assigned"]

    assert hook.deliver() == 2  # Our own change, and our comment.
    work(team)
    assert (hook.deliver(), len(team.requests("PUT")), len(team.events(bug))) == (0, 1, 2)
    assert sync_status().last_pull_began == polled


def test_a_flood_costs_a_few_requests_in_each_interval(team, hook):
    team.sandbox.requests.clear()
    bugs = [team.file("[other]") for _ in range(20)]
    for bug in bugs:
        team.edit(bug, RITA, "More.")
        hook.deliver()
    assert not team.sandbox.requests
    work(team)
    assert (len(team.sandbox.requests), stored(Case.bug_id)) == (3, [])

    enqueue_bug(bugs[0])
    team.wait(seconds=14)
    job.run()
    assert len(team.sandbox.requests) == 3


def test_a_bug_that_becomes_private_is_erased_and_a_comment_is_read(team, hook):
    secret, discussed = team.file(), team.file()
    team.catch_up()
    hook.deliver()
    work(team)
    team.site.restrict(secret)
    team.edit(discussed, RITA, "A profile is attached.")
    hook.deliver()
    work(team)
    assert team.case(discussed).bug.comments[-1].text == "A profile is attached."
    assert db.session.get(Case, secret).bug is None


def test_nothing_but_the_number_is_believed_and_other_products_stay_out(team):
    team.configure(bugzilla={"webhook_secret": SECRET, "products": ["Core"]})
    team.catch_up()
    for bug in (team.file("[other]"), team.file(component="Firefox::Menus"), 999_999):
        assert post(team, json={"bug": {"id": bug, "whiteboard": TAG, "product": "Core"}}) == 202
    work(team)
    assert stored(Case.bug_id) == stored(QueuedBug.bug_id) == []
    assert not team.sync().warnings


def test_a_lagging_replica_changes_nothing_and_the_poll_catches_up(team, hook):
    team.site.store.replica_lag = timedelta(minutes=2)
    bug = team.file()
    hook.deliver()
    work(team)
    assert team.shown(bug) == (TAG, NOBODY, [])
    team.wait(minutes=5)
    team.catch_up()
    hook.deliver()
    work(team)  # Searches still show the bug as it was before we assigned it.
    assert (team.state(bug), len(team.events(bug))) == (("assigned", ALICE), 2)


def test_a_comment_that_comes_late_under_an_unchanged_time_is_found_by_the_poll(team, hook):
    bug = team.assigned_bug()
    team.edit(bug, RITA, "Late.")
    team.sandbox.intercept(
        "GET", ".*/comment", rewrite=lambda reply: reply["bugs"][str(bug)]["comments"].pop()
    )
    hook.deliver()
    work(team)
    assert team.case(bug).bug.comments[-1].text != "Late."
    team.sync()
    assert team.case(bug).bug.comments[-1].text == "Late."


def test_nothing_is_read_before_the_first_poll_or_soon_after_a_failure(team, caplog):
    bug = team.file()
    enqueue_bug(bug)
    work(team)
    assert not team.sandbox.requests
    team.sync()
    outage = team.sandbox.intercept("GET", ".*", respond=(502, "<html>"), times=None)
    for _ in range(3):
        enqueue_bug(bug)
        work(team)
    assert outage.hits == 1
    assert "left to the next poll" in caplog.text


def test_only_the_secret_and_a_bugs_number_get_in_and_no_log_has_the_secret(team, caplog):
    caplog.set_level(logging.DEBUG)
    event = {"bug": {"id": 7}}
    assert post(team, {"X-Triage-Secret": ""}, json=event) == 404
    team.configure(bugzilla={"webhook_secret": SECRET})
    for wrong in ("", SECRET[:-1], f"{SECRET}é"):
        assert post(team, {"X-Triage-Secret": wrong}, json=event) == 403
    for body in ("", "[]", "[" * 100_000, '{"bug": {"id": 0}}', '{"bug": {"id": 99999999999}}'):
        assert post(team, data=body) == 400
    assert stored(QueuedBug.bug_id) == []
    # Bugzilla leaves the number as text in the event of a private comment.
    assert post(team, json={"bug": {"id": "7", "comment": {"id": 8, "is_private": True}}}) == 202
    assert stored(QueuedBug.bug_id) == [7]
    assert SECRET not in caplog.text


def test_an_event_over_a_limit_is_dropped_without_an_error_that_would_disable_the_hook(
    team, monkeypatch
):
    monkeypatch.setattr("triage.core.web.webhooks.EVENTS_A_MINUTE", 2)
    monkeypatch.setattr(webhook_queue, "MAX_QUEUED_BUGS", 2)
    team.configure(bugzilla={"webhook_secret": SECRET})
    assert post(team, json={"bug": {"id": 1, "data": "x" * 1_000_000}}) == 200
    assert [post(team, json={"bug": {"id": number}}) for number in (2, 3)] == [202, 200]
    team.wait(minutes=1)
    assert [post(team, json={"bug": {"id": number}}) for number in (4, 5)] == [202, 200]
    assert stored(QueuedBug.bug_id) == [2, 4]


def test_a_secret_that_bugzillas_form_cuts_short_still_works(team):
    secret = "0123456789" * 10
    team.configure(bugzilla={"webhook_secret": secret})
    sent = [{"X-Triage-Secret": secret[:length]} for length in (63, 64, 100)]
    assert [post(team, headers, json={"bug": {"id": 7}}) for headers in sent] == [403, 202, 202]


def test_a_short_secret_is_refused(team):
    with pytest.raises(InputError, match="webhook_secret must be 20 to 200"):
        team.configure(bugzilla={"webhook_secret": "hunter2"})
