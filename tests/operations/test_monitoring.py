"""The addresses that machines ask, here under a sub-path."""

import re

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from jobs import sync
from jobs.schedule import tick
from tests.support.mail import text_of
from tests.support.shared import ROOT
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.core.db import db, transaction
from triage.lib.errors import InputError
from triage.operations.heartbeat import Heartbeat

TOKEN = "a-token-for-prometheus"


@pytest.fixture
def client(team):
    team.configure(app={"base_url": "https://tools.example.org/perf"}, metrics={"token": TOKEN})
    return team.another_process().test_client()


def ask(client, path, method="GET", token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return client.open(f"/perf{path}", method=method, base_url="http://127.0.0.1", headers=headers)


def probes(client):
    return [ask(client, f"/health{path}").status_code for path in ("/live", "/ready", "")]


def scrape(client):
    families = text_string_to_metric_families(ask(client, "/metrics", token=TOKEN).text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_after_six_hours_of_failed_syncs_nothing_passes_for_fresh(team, mailbox, client):
    """R17."""
    assert probes(client) == [200, 200, 503]
    team.assigned_bug()
    synced_at = team.clock.now()
    assert probes(client) == [200, 200, 200]

    outage = team.sandbox.intercept("GET", ".*", respond=(502, ""), times=None)
    for _ in range(6):
        team.wait(hours=1)
        sync.run()
    assert probes(client) == [200, 200, 503]
    health = ask(client, "/health")
    assert health.json == {"status": "failing", "problem": "sync is stale"}
    assert "Set-Cookie" not in health.headers
    assert scrape(client)["triage_sync_last_success_timestamp_seconds",] == synced_at.timestamp()
    alice = Visitor(team, ALICE)
    for path in ("/", "/bugs", "/review", "/insights"):
        page = alice.open(f"/perf{path}")
        assert page.text_of(".freshness") == "Synced 6 hours ago"
        assert "The last sync failed" in page.text
    team.run("digest")
    (digest,) = (" ".join(text_of(m).split()) for m in mailbox.mails if ALICE in m["To"])
    assert "4 Mar 2026, 12:00" in digest
    assert "Syncs have failed since." in digest

    outage.remove()
    team.sync()
    assert probes(client) == [200, 200, 200]


def test_without_its_database_it_lives_but_is_not_ready(team, client):
    def refuse(*_details):
        raise sa.exc.OperationalError("", None, Exception("no route to db.internal"))

    with client.application.app_context():
        sa.event.listen(db.engine, "engine_connect", refuse)
    assert probes(client) == [200, 503, 503]
    assert "db.internal" not in ask(client, "/health/ready").text
    assert scrape(client)["triage_database_up",] == 0


def test_it_is_not_ready_on_a_database_of_another_version(team, client):
    with transaction():
        db.session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert probes(client)[:2] == [200, 503]


def test_metrics_need_the_token_and_are_off_without_one(team, client):
    for wrong in (None, "wrong", "é", TOKEN[:-1]):
        assert ask(client, "/metrics", token=wrong).status_code == 401
    with pytest.raises(InputError, match=r"metrics\.token must be 16"):
        team.configure(metrics={"token": "short"})
    team.configure(metrics={"token": ""})
    assert ask(team.another_process().test_client(), "/metrics").status_code == 404


def test_metrics_give_the_shared_state_and_this_processs_requests(team, client):
    team.analyze(team.assigned_bug())
    team.wait(seconds=90)
    ask(client, "/invitation/hush")
    ask(client, "/hush", method="HUSH")
    found = scrape(client)
    assert found["triage_cases", "analyzed"] == 1
    assert found["triage_outbox_messages", "bugzilla", "pending"] == 1
    assert found["triage_outbox_oldest_pending_seconds", "bugzilla"] == 90
    assert found["triage_http_requests_total", "sign_in.invitation", "GET", "410"] == 1
    assert found["triage_http_requests_total", "none", "OTHER", "404"] == 1
    assert "hush" not in repr(found).lower()


@pytest.mark.parametrize("file", ["deploy/alerts.yml", "docs/operations.md"])
def test_the_examples_name_only_metrics_that_exist(team, client, file):
    tick(team.app, "sync", heartbeat := Heartbeat())
    heartbeat.beat()
    ask(client, "/health")
    named = set(re.findall(r"\btriage_\w+", (ROOT / file).read_text()))
    assert named
    assert named <= {key[0].removesuffix("_count") for key in scrape(client)}
