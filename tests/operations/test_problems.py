"""The page, the command and the admin's digest name the same problems."""

import json
from types import SimpleNamespace

import pytest

from jobs import delivery, notifications, profiles
from jobs.schedule import JOBS, tick
from tests.support.chat import Room
from tests.support.mail import free_port
from tests.support.team import ALICE, CORY, ONE_BUG
from tests.support.visitor import Visitor
from triage.notifications.digests.rendering import digest_for
from triage.operations.heartbeat import Heartbeat
from triage.operations.job_titles import JOB_TITLES
from triage.people.accounts.members import require_member


@pytest.fixture
def told(team):
    """What the command says at the top, once the page and the digest are seen to agree."""

    def told():
        Heartbeat().beat()
        result = team.run("status")
        details = json.loads(team.run("status", "--json").stdout).get("problem_details", [])
        assert result.exit_code == bool(details)
        page = Visitor(team, CORY).open("/status").text_of("#summary")
        letter = digest_for(require_member(CORY))
        for problem in details:
            assert problem["advice"]
            for place in (result.stdout, page, letter.body):
                assert problem["text"] in place
        assert ("All is well" in page) == ("All is well" in result.stdout)
        return result.stdout.partition("\n\n")[0]

    return told


def test_bugzilla_is_down_and_comes_back(team, told):
    team.sync()
    assert told() == "All is well."
    outage = team.sandbox.intercept("GET", ".*", respond=(502, ""), times=None)
    team.sync()
    assert "The sync with Bugzilla is failing" in told()
    team.wait(minutes=5)
    tick(team.app, "sync", heartbeat := Heartbeat())
    heartbeat.beat()
    assert told().startswith("1 problem:")
    outage.remove()
    team.sync()
    assert told() == "All is well."


def test_a_write_that_fails_twice_is_a_problem(team, told):
    team.file()
    fault = team.sandbox.intercept("PUT", ONE_BUG, respond=(500, ""), times=None)
    team.sync()
    assert told() == "A message failed once, and will be retried."
    team.sync()
    assert "1 write to Bugzilla could not be sent after 2 tries." in told()
    fault.remove()
    team.sync()
    assert told() == "All is well."


def test_a_held_write_is_a_problem_until_an_admin_acts(team, told):
    team.configure(bugzilla={"write": False})
    bug = team.analyzed_bug()
    assert "1 write to Bugzilla is held for an admin. Set bugzilla.write = true" in told()
    team.run("writes", "discard", bug, "--as", CORY)
    assert told() == "All is well."


def test_refused_mail_is_a_problem_until_it_is_tried_again(team, mailbox, told):
    mailbox.refusals = {ALICE: "550 No such user"}
    team.assigned_bug()
    notifications.run()
    delivery.run_emails()
    assert "1 email was refused. The mail server answered 550 No such user. Fix" in told()
    mailbox.refusals = {}
    Visitor(team, CORY).open("/status").submit("Try now")
    delivery.run_emails()
    assert (told(), mailbox.recipients) == ("All is well.", [ALICE])


def test_a_mail_server_that_stays_down_is_a_problem(team, mailbox, told):
    team.configure(mail={"port": free_port()})
    team.assigned_bug()
    notifications.run()
    for _ in range(2):
        delivery.run_emails()
        team.wait(seconds=30)
    assert "1 email could not be sent after 2 tries. The mail server" in told()


def test_a_refused_chat_post_is_a_problem(team, told):
    with Room() as room:
        team.configure(chat={"webhook_url": room.url, "notices": ["assignment"]})
        room.replies = [(410, {}, b"channel_is_archived")]
        team.assigned_bug()
        notifications.run()
        delivery.run_chat()
    assert "1 chat post was refused. The chat server refused" in told()


def test_a_forge_that_is_down_is_a_problem(team, forge, told):
    team.sync()
    forge.hub.intercept("GET", ".*/pulls", respond=(502, ""), times=None)
    team.run("pulls", "sync")
    assert "cannot be listed" in told()


def test_a_failed_job_is_named_in_plain_words_until_it_runs_again(team, told, monkeypatch):
    team.sync()
    with monkeypatch.context() as patch:
        patch.setattr(profiles, "collect", SimpleNamespace())  # Calling it raises.
        tick(team.app, "profiles", heartbeat := Heartbeat())
    heartbeat.beat()
    assert "Reading profiles failed. TypeError." in told()
    tick(team.app, "profiles", heartbeat)
    heartbeat.beat()
    assert told() == "All is well."


def test_a_job_that_hangs_is_a_problem(team, told):
    (heartbeat := Heartbeat()).begin("delivery.mail")
    team.wait(hours=2)
    team.sync()
    heartbeat.beat()
    assert "Sending email has been running for over an hour." in told()


def test_every_job_has_a_title():
    assert set(JOBS) == set(JOB_TITLES)


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_sync_that_skips_every_bug_fails(team, told, options):
    bugs = [team.file(), team.file()]

    def drop_field(reply):
        for bug in reply["bugs"]:
            del bug["component"]

    fault = team.sandbox.intercept("GET", "/rest/bug", rewrite=drop_field, times=None)
    result = team.run("sync", *options)
    assert (result.exit_code, "Nothing is new" in result.stdout) == (1, False)
    assert "Every bug that it read was skipped (2)" in result.stderr
    if not options:
        assert "2 bugs could not be processed" in told()
        assert Visitor(team, ALICE).open("/").text_of(".freshness") == "Never synced"
    fault.remove()
    assert team.run("sync").exit_code == 0
    assert all(team.case(bug).is_inherited for bug in bugs)
