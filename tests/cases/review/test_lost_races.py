"""Whoever loses a race is told, and a priority is not lowered unseen."""

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, ERIN, ONE_BUG, TAG, TESS
from tests.support.visitor import Visitor
from triage.cases.sync.service import deliver_due_writes
from triage.core.mail.channel import send_due_emails
from triage.notifications.dispatch import queue_notifications
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry

pytestmark = pytest.mark.postgresql


@pytest.fixture
def two_screens(team):
    team.add_members(RosterEntry("Cory", CORY, roles=(Role.ADMIN, Role.TRIAGER)))
    team.analyzed_bug()
    tess = Visitor(team, TESS).open("/meeting").submit("Start the meeting")
    return tess, Visitor(team, CORY).open(tess.path)


def deliver(team):
    team.wait(minutes=1)
    deliver_due_writes()
    queue_notifications()
    send_due_emails()


def test_an_approval_loses_against_a_deferral(team, two_screens):
    tess, cory = two_screens
    tess.submit("Defer")
    assert "Tess deferred it" in cory.submit("Approve as p1").text_of("[role=alert]")
    assert team.state(1)[0] == "analyzed"


def test_a_deferral_loses_against_an_approval(team, two_screens):
    tess, cory = two_screens
    tess.submit("Approve as p1")
    assert "Tess approved it" in cory.submit("Defer").text_of(".notice.danger")
    assert cory.visitor.open(cory.path).submit("Undo").text_of(".headline .pill") == ""


def test_a_deferral_loses_against_an_edit_in_bugzilla(team, two_screens):
    team.edit(1, whiteboard="[qf:analyzed][qf:p3]")
    team.catch_up()
    assert f"{ERIN} set a priority" in two_screens[0].submit("Defer").text_of(".notice.danger")


@pytest.mark.parametrize("when", ["before delivery", "as we write"])
def test_a_decision_that_loses_at_delivery_is_told_on_every_page_and_by_mail(team, mailbox, when):
    bug, tess = team.analyzed_bug(), Visitor(team, TESS)
    tess.open("/review").submit("Approve as p1")
    if when == "before delivery":
        team.edit(bug, whiteboard="[qf:p5]")
    else:
        team.sandbox.intercept("PUT", ONE_BUG, before=lambda: team.edit(bug, whiteboard="[qf:p5]"))
    deliver(team)
    deliver(team)
    told = f"Your approval of bug {bug} did not take effect"
    assert (mailbox.recipients, told in mailbox.text_for(TESS)) == ([TESS], True)
    assert told not in Visitor(team, BOB).open("/pool").text
    page = tess.open("/pool")
    assert told in page.text
    page = page.submit("Dismiss")
    assert (page.path, told in page.text) == ("/pool", False)


def test_an_analysis_that_loses_is_told_unless_the_bug_is_restricted(team):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    team.analyze(bug)
    team.edit(bug, status="RESOLVED", resolution="FIXED")
    deliver(team)
    assert "did not take effect. Resolved as FIXED." in alice.open("/").text
    team.site.restrict(bug)
    team.sync(sweep=True)
    assert "FIXED" not in alice.open("/").text


def test_nobody_is_told_of_their_own_edit(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    team.edit(bug, TESS, whiteboard="[qf:p5]")
    deliver(team)
    assert "did not take effect" not in Visitor(team, TESS).open("/review").text


@pytest.fixture
def has_p1(team):
    bug = team.assigned_bug(f"[qf:p1]{TAG}")
    team.analyze(bug, priority="p5")
    team.catch_up()
    return bug


def test_every_page_shows_the_priority_that_an_approval_would_lower(team, has_p1):
    tess = Visitor(team, TESS)
    tess.open("/meeting").submit("Start the meeting")
    for address in ("/review", f"/bugs/{has_p1}", f"/meeting/bugs/{has_p1}"):
        page = tess.open(address)
        assert "It has p1 in Bugzilla already. Approving it as p5 lowers that." in page.text
    page.submit("Lower from p1 to p5")
    team.catch_up()
    assert team.shown(has_p1)[0] == "[qf:p5]"


def test_commands_and_programs_lower_a_priority_only_by_naming_the_new_one(team, has_p1):
    program = Program(team, TESS)
    assert "has p1" in program.items("/review")[0]["warning"]
    assert "has p1" in str(program.post(f"/cases/{has_p1}/approval", 422))
    assert "has p1" in team.run("queue").stdout
    refused = team.run("approve", has_p1, "--as", TESS)
    assert (refused.exit_code, "has p1" in refused.stderr) == (2, True)
    assert team.run("approve", has_p1, "--as", TESS, "--priority", "p5").exit_code == 0


def test_a_priority_set_while_the_analysis_is_on_its_way_is_not_lowered_unseen(team):
    bug = team.assigned_bug()
    team.analyze(bug, priority="p5")
    page = Visitor(team, TESS).open("/review").submit("Approve as p5")
    team.edit(bug, whiteboard=f"{TAG}[qf:p1]")
    deliver(team)
    assert (team.shown(bug)[0], team.state(bug)[0]) == ("[qf:analyzed][qf:p1]", "analyzed")
    page = page.visitor.open("/review")
    assert "did not take effect" in page.text
    assert "Lower from p1 to p5" in page.buttons


def test_a_decline_does_not_wipe_a_priority_that_was_set_meanwhile(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    bug = team.assigned_bug()
    page = Visitor(team, CORY).open("/backlog")
    page.submit("Decline the selected", bug=[bug], reason="Old.").submit("Decline 1 bug")
    team.edit(bug, whiteboard=f"{TAG}[qf:p1]")
    deliver(team)
    assert (team.shown(bug)[0], team.state(bug)[0]) == (f"{TAG}[qf:p1]", "waiting")
    assert "did not take effect" in page.visitor.open("/backlog").text
