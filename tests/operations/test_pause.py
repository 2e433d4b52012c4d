"""The pause switch, at each of its doors and in the middle of the work."""

import pytest

from tests.support.follow_up import tick
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, ONE_BUG, TAG
from tests.support.visitor import Visitor
from triage.cases.analysis import questions
from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes
from triage.core.outbox.pause import current_pause, is_paused
from triage.lib.errors import InputError
from triage.operations.pausing import pause, resume
from triage.people.accounts.members import require_member


def pause_elsewhere(team):
    app = team.another_process()

    def throw():
        with app.app_context():
            pause("another process")

    return throw


def kinds(team, bug):
    return [kind for kind, _ in team.events(bug)]


def test_the_page_pauses_and_every_member_sees_who_when_and_why(team):
    cory = Visitor(team, CORY)
    assert cory.open("/status").submit("Pause", reason="x" * 501).status == 422
    assert not is_paused()
    cory.open("/status").submit("Pause", reason="Key <b>leaked</b>")
    team.wait(hours=2)
    banner = Visitor(team, ALICE).open("/bugs").text_of("#paused")
    assert banner.startswith("Paused by Cory 2 hours ago : “Key <b>leaked</b>”")
    page = cory.open("/status").submit("Resume")
    assert not page.text_of("#paused")
    assert "Cory resumed it on 4 Mar 2026, 14:00 UTC" in page.text


def test_commands_and_api_throw_one_switch_and_may_be_repeated(team):
    program = Program(team, CORY)
    assert team.run("pause", "--as", ALICE).exit_code == 2
    assert "(command line) just now (Upgrade)" in team.run("pause", "--reason", "Upgrade").stdout
    assert program.post("/status/pause", reason="Another")["reason"] == "Upgrade"
    assert "triage resume" in team.run("sync").stderr
    program.post("/status/resume", 204)
    assert team.run("resume").stdout == "It was not paused.\n"
    program.post("/status/pause")
    assert current_pause().paused_by == "Cory"


def test_a_pause_in_the_middle_of_a_delivery_lets_only_the_write_in_flight_finish(team):
    bugs = [team.file() for _ in range(3)]
    team.sandbox.intercept("PUT", ONE_BUG, before=pause_elsewhere(team))
    assert not team.sync().is_complete
    assert [team.writes(bug)[0].attempts for bug in bugs] == [1, 0, 0]
    assert [len(team.our_comments(bug)) for bug in bugs] == [1, 0, 0]
    resume("test")
    assert team.sync().is_complete
    assert [len(team.our_comments(bug)) for bug in bugs] == [1, 1, 1]


def test_a_pause_between_reading_a_bug_and_writing_it_stops_the_write(team):
    bug = team.file()
    team.sandbox.intercept("GET", ONE_BUG, before=pause_elsewhere(team))
    team.sync()
    assert (team.writes(bug)[0].attempts, team.requests("PUT")) == (1, [])
    resume("test")
    team.sync()
    assert len(team.our_comments(bug)) == 1


def test_bugs_are_read_but_not_given_out_and_only_sign_in_mail_leaves(team, mailbox):
    team.assigned_bug()
    pause("test")
    new = team.assigned_bug()
    assert team.state(new) == ("waiting", None)
    assert team.case(new).state_reason == "The service is paused."
    tick()
    assert mailbox.mails == []
    Visitor(team).open("/reset-password").submit("Send the link", email=ALICE)
    tick()
    assert [mail["Subject"] for mail in mailbox.mails] == ["Choose a new password for Perf Triage"]
    resume("test")
    team.sync()
    tick()
    assert team.state(new) == ("assigned", BOB)
    assert mailbox.recipients == [ALICE, ALICE, BOB]


def test_paused_days_bring_no_reminder_then_or_on_resuming(team):
    bug = team.assigned_bug()
    pause("test")

    def after(days):
        team.wait(days=days)
        team.sync()
        tick()
        return kinds(team, bug).count("reminded")

    assert after(28) == 0
    resume("test")
    assert [after(0), after(7), after(8)] == [0, 0, 1]


def test_a_question_that_a_pause_held_back_does_not_time_out(team):
    bug = team.assigned_bug()
    pause("test")
    questions.ask(bug, require_member(ALICE), Source.WEB, question="Which page?")
    team.wait(days=20)
    team.sync()
    resume("test")
    team.sync()
    assert team.state(bug) == ("asking", ALICE)
    assert "Which page?" in team.our_comments(bug)[-1]


def test_only_in_a_pause_can_a_write_that_is_on_its_way_be_discarded(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    with pytest.raises(InputError, match="no held or failed write"):
        discard_writes(bug, require_member(CORY), Source.WEB)
    pause("test")
    Visitor(team, CORY).open("/writes").submit("Discard")
    resume("test")
    team.sync()
    assert (team.state(bug), team.shown(bug)[0]) == (("assigned", ALICE), TAG)


def test_a_write_that_may_have_arrived_cannot_be_discarded_even_then(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.sandbox.intercept("PUT", ONE_BUG, respond=(502, ""))
    team.sync()
    pause("test")
    with pytest.raises(InputError):
        discard_writes(bug, require_member(CORY), Source.WEB)
