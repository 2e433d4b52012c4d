"""The bug of a private project's alert says nothing of the project, unless someone allows it."""

import re

import pytest

from tests.benchmarks.alerts.test_filing import NEW_BUG, confirm, filed
from tests.benchmarks.history.test_upgrade import OldDatabase
from tests.support.benchmarks import PROJECT, levels, sha
from tests.support.program import Program
from tests.support.team import ALICE, CORY, TESS, on_both_sites
from tests.support.visitor import Visitor
from triage.benchmarks.alerts import actions
from triage.benchmarks.projects.actions import change_project
from triage.cases.sync.filing.actions import bug_to_send
from triage.cases.sync.filing.models import Filing
from triage.core.db import db
from triage.core.db.engines import other_database
from triage.core.db.revisions import migrate
from triage.core.db.transactions import schema_transaction
from triage.operations import outbox_actions
from triage.people.accounts.members import require_member

PRIVATE = re.compile(rf"\b{PROJECT}\b|startup|linux|%\s|{sha(20)[:8]}|Tess|cache")


@pytest.fixture(autouse=True)
def _a_component(team):
    team.configure(reports={"component": "Core::Performance"})
    team.catch_up()


def arrived(team):
    team.catch_up()
    (bug,) = filed(team)
    return f"{team.site.bug(bug)['summary']}\n\n{team.site.comments(bug)[0]['text']}"


@on_both_sites
def test_the_bug_is_neutral_and_its_page_here_has_the_evidence(team, bench):
    confirm(bench.regression(), note="The new cache.")
    text = arrived(team)
    assert text.startswith("Performance regression (alert 1 in Perf Triage)\n")
    bench.series(first=32, startup=levels((1, 10)))  # It recovers.
    team.catch_up()
    assert not PRIVATE.search(str([request.body for request in team.sandbox.requests]))

    landing = Visitor(team).open(re.search(r"http\S+", text)[0])
    assert (landing.path, PRIVATE.search(landing.text)) == ("/sign-in", None)
    card = Visitor(team, ALICE).open(f"/bugs/{filed(team)[0]}").text_of('[aria-label^="Private"]')
    for part in ("Regression in app", "startup (time)", sha(20), "The new cache."):
        assert part in card


@pytest.mark.parametrize("setting", [{}, {"is_public": True}, {"allows_bug_details": True}])
def test_filing_unasked_has_details_only_where_the_project_allows_them(team, bench, setting):
    bench.series(other=[1])
    change_project(PROJECT, **setting)
    team.configure(reports={"file_confident": True})
    bench.regression()
    actions.file_confident_alerts()
    assert bool(PRIVATE.search(arrived(team))) == bool(setting)


@on_both_sites
@pytest.mark.parametrize("choice", ["neutral", "details"])
def test_the_page_shows_the_very_text_that_is_filed(team, bench, choice):
    bench.series(**{"a_b *c*": [1] * 20 + [1.25] * 12})
    page = Visitor(team, TESS).open("/alerts/1")
    assert page.html.select_one("[name=text][checked]")["value"] == "neutral"
    shown = page.html.select_one(f"[data-text={choice}] pre").get_text()
    page.submit("File the bug", text=choice)
    assert arrived(team) == shown
    assert ("+25.0%" in shown) == (choice == "details")


@pytest.mark.parametrize("was_public", [True, False])
def test_a_page_from_before_a_change_of_visibility_files_no_details(team, bench, was_public):
    bench.regression()
    change_project(PROJECT, is_public=was_public)
    page = Visitor(team, TESS).open("/alerts/1")
    change_project(PROJECT, is_public=not was_public)
    page.submit("File the bug")
    assert not PRIVATE.search(arrived(team))


@pytest.mark.parametrize("options", [(), ("--include-details",)])
def test_the_command_shows_the_text_first(team, bench, options):
    alert, command = bench.regression(), ("alerts", "confirm", "1", "--as", TESS, *options)
    shown = team.run(*command, "--note", "The cache.", "--dry-run").stdout
    assert alert.is_open
    assert team.run(*command, "--note", "The cache.").exit_code == 0
    assert shown.startswith(text := arrived(team))
    assert bool(PRIVATE.search(text)) == bool(options)


@pytest.mark.parametrize("options", [{}, {"include_details": True}])
def test_the_api_shows_the_text_first(team, bench, options):
    bench.regression()
    tess = Program(team, TESS)
    answer = tess.post("/alerts/1/confirmation", dry_run=True, **options)
    assert (answer["is_open"], answer["bug_text"]["has_details"]) == (True, bool(options))
    assert tess.post("/alerts/1/confirmation", **options)["bug_text"] == answer["bug_text"]
    assert arrived(team) == "{summary}\n\n{description}".format(**answer["bug_text"])


def test_only_an_admin_allows_the_details_for_a_project(team, bench):
    project = bench.regression().project
    Program(team, TESS).answer("PATCH", "/projects/app", 403, allows_bug_details=True)
    record = Program(team, CORY).answer("PATCH", "/projects/app", allows_bug_details=True)
    assert (record["allows_bug_details"], record["is_public"]) == (True, False)
    team.run("project", "set", PROJECT, "--no-bug-details")
    db.session.rollback()
    assert not project.allows_bug_details
    Visitor(team, CORY).open("/projects/app/settings").submit("Save", allows_bug_details="y")
    Visitor(team, TESS).open("/alerts/1").submit("File the bug")
    assert "startup" in arrived(team)


@pytest.mark.parametrize("setting", ["is_public", "allows_bug_details"])
def test_a_bug_that_has_not_left_loses_its_details_with_the_setting(team, bench, setting):
    team.configure(bugzilla={"write": False})
    alert = bench.regression()
    change_project(PROJECT, **{setting: True})
    confirm(alert)
    change_project(PROJECT, **{setting: False})
    team.configure(bugzilla={"write": True})
    outbox_actions.retry_message(1, require_member(CORY))
    assert not PRIVATE.search(arrived(team))


def test_neutral_bugs_whose_replies_are_lost_are_each_found_again(team, bench):
    bench.series(startup=levels((1, 20), (1.3, 30)), paint=levels((1, 35), (1.3, 15)))
    for alert in bench.alerts():
        confirm(alert)
    team.sandbox.intercept("POST", NEW_BUG, lose_reply=True, times=2)
    team.sync()
    for bug in filed(team):
        team.edit(bug, summary="Performance regression")
    for _ in range(2):
        team.sync()
    assert len(filed(team)) == 2
    for alert in bench.alerts():
        assert f"/alerts/{alert.id}\n" in team.site.comments(alert.bug_id)[0]["text"]


@pytest.mark.postgresql
def test_the_upgrade_makes_neutral_what_was_queued_with_private_details(team, bench, spare_url):
    bug = {"product": "Core", "component": "Performance", "summary": "Regression in app"}
    bug |= {"opening": "startup", "table": [["Change"]], "closing": ""}
    bug |= {"version": 1, "not_before": bench.start.isoformat()}
    with other_database(spare_url) as engine, schema_transaction(engine) as connection:
        migrate(connection, "0023")
        old = OldDatabase(connection, bench.start)
        old.add("project_commit", name=sha(0))
        public = old.add("project", name="open", key="open", is_public=True)
        for number, state in enumerate(["pending", "pending", "sent", "held"], start=1):
            old.add("outbox", channel="filing", unique_key=f"{number}", intent=bug, state=state)
            old.add("filing", message_id=number, bug_id=99 if state == "sent" else None)
        for number, project in ((1, 1), (2, public), (3, 1)):
            old.add("alert", project_id=project, filing_id=number, state="confirmed")
        old.add("pull_request", filing_id=4, state="open", mentioned=[])
    team.configure(app={"database_url": spare_url})
    assert team.run("init").exit_code == 0
    filings = [db.session.get_one(Filing, number) for number in (1, 2, 3, 4)]
    assert [bug_to_send(each).summary for each in filings] == [
        "Performance regression (alert 1 in Perf Triage)",
        "Regression in app",
        "Regression in app",
        "Performance regression (pull request 1 in Perf Triage)",
    ]
    assert {each.detailed.opening for each in filings} == {"startup"}
    assert bug_to_send(filings[3]).closing.endswith("/pulls/1")
