import json

import sqlalchemy as sa

from jobs import delivery, notifications
from jobs.schedule import JOBS, tick
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CAST, CORY, ERIN, ONE_BUG, REFUSED
from tests.support.visitor import Visitor
from triage.core.db import db
from triage.operations.heartbeat import Heartbeat
from triage.operations.status import current_status


def status():
    db.session.rollback()
    return current_status()


def test_page_command_and_api_tell_the_same(team):
    team.file()
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED)
    team.sync()
    problems = [
        "No process runs the schedule. Start `triage serve` or `triage worker`.",
        "1 write to Bugzilla was refused. "
        "Fix the cause, then send each again on the Writes page, or discard it.",
    ]
    result = team.run("status", "--json")
    assert (result.exit_code, json.loads(result.stdout)["problems"]) == (1, problems)
    assert Program(team, CORY).get("/status") == json.loads(result.stdout)
    shown = Visitor(team, CORY).open("/status").html.select("#summary li")
    for item, problem in zip(shown, problems, strict=True):
        assert " ".join(item.get_text().split()).startswith(problem.replace("`", ""))
    assert "You may not change this." in team.run("status").stdout


def test_a_worker_is_alive_then_silent_then_forgotten(team):
    team.sync()
    Heartbeat().beat()
    assert team.run("status").exit_code == 0
    team.wait(seconds=61)
    assert [worker.is_alive for worker in status().workers] == [False]
    team.wait(days=1)
    (later := Heartbeat()).beat()
    assert [worker.is_alive for worker in status().workers] == [True]
    later.record_exit()
    assert status().workers == []


def test_a_failure_stays_on_show_through_idle_ticks_and_older_news(team):
    first, second = Heartbeat(), Heartbeat()
    tick(team.app, "sync", first)
    succeeded_at = team.clock.now()
    team.wait(minutes=5)
    team.sandbox.intercept("GET", ".*", respond=(502, ""))
    tick(team.app, "sync", second)
    team.wait(seconds=5)
    tick(team.app, "sync", second)
    second.beat()
    first.beat()
    (job,) = status().jobs
    assert (job.job, job.succeeded_at) == ("sync", succeeded_at)
    assert "HTTP 502" in Visitor(team, CORY).open("/status").text_of("#jobs")
    team.wait(minutes=5)
    tick(team.app, "sync", first)
    first.beat()
    assert status().jobs[0].error == ""


def test_a_job_that_raises_is_shown_without_what_it_was_reading(team, monkeypatch):
    def run():
        heartbeat.beat()
        assert status().workers[0].busy_with == "faulty"
        raise KeyError("the text of a bug")

    monkeypatch.setitem(JOBS, "faulty", (run, 1))
    tick(team.app, "faulty", heartbeat := Heartbeat())
    heartbeat.beat()
    assert status().jobs[0].error == "KeyError. The log has the details."


def test_idle_ticks_write_nothing(team):
    team.sync()
    heartbeat, commits = Heartbeat(), []
    sa.event.listen(db.engine, "commit", commits.append)
    for job in ("sync", "delivery.writes", "delivery.mail", "delivery.chat", "notices"):
        tick(team.app, job, heartbeat)
    assert commits == []
    heartbeat.beat()
    assert len(commits) == 1


def test_refused_mail_can_be_retried_and_waiting_mail_discarded(team, mailbox):
    mailbox.refusals = {ALICE: "550 No such user", BOB: "451 Try later"}
    team.assigned_bug()
    team.assigned_bug()
    notifications.run()
    delivery.run_emails()
    mail = next(each for each in status().channels if each.channel == "mail")
    assert (mail.pending, mail.set_aside, "451" in mail.problem) == (1, 1, True)
    mailbox.refusals = {}
    program = Program(team, CORY)
    ids = {each["recipient"]: each["id"] for each in program.items("/messages")}
    program.post(f"/messages/{ids[BOB]}/discard", 204)
    page = Visitor(team, CORY).open("/writes")
    assert "550 No such user" in page.text_of("#messages")
    page.submit("Retry")
    team.wait(hours=1)
    delivery.run_emails()
    assert mailbox.recipients == [ALICE]
    for gone in (*ids.values(), 999, 2**31 - 1):
        program.post(f"/messages/{gone}/retry", 422)


def test_after_an_outage_try_now_ends_the_back_off(team):
    bug = team.file()
    team.sandbox.intercept("PUT", ONE_BUG, respond=(500, ""))
    team.sync()
    delivery.run_writes()
    assert team.our_comments(bug) == []
    program = Program(team, CORY)
    program.post(f"/messages/{team.writes(bug)[0].id}/discard", 422)
    program.post("/status/channels/pigeon/retry", 422)
    assert "Retrying 1 message" in Visitor(team, CORY).open("/status").submit("Try now").text
    delivery.run_writes()
    assert len(team.our_comments(bug)) == 1


def test_a_restricted_bugs_write_shows_its_number_alone_and_for_a_week(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.edit(bug, ERIN, groups={"add": ["core-security"]})
    team.sync()
    program = Program(team, CORY)
    (item,) = program.items("/messages")
    assert (item["bug"], item["title"], item["reason"]) == (bug, "Restricted bug", "")
    team.wait(days=8)
    assert program.items("/messages") == []


def test_a_hold_is_the_first_problem_until_it_ends(team):
    team.sandbox.intercept("GET", ".*", respond=(429, "Slow down."))
    team.sync()
    Heartbeat().beat()
    assert "No request goes out until" in status().problems[0]
    team.wait(hours=2)
    assert status().hold is None


def test_the_command_warns_of_a_pool_without_profilers(team):
    team.add_members(*CAST[2:], replace=True)
    assert "The pool has no profiler" in team.run("status").stderr
