"""The Undo button takes back what the page has just said was done."""

import pytest

from tests.support.program import Program
from tests.support.schemes import under
from tests.support.team import ALICE, BOB, CORY, ONE_BUG, TAG, TESS
from tests.support.visitor import Visitor
from triage.cases.lingering.search import search_now
from triage.cases.sync.service import deliver_due_writes
from triage.core.mail.channel import send_due_emails
from triage.notifications.dispatch import queue_notifications
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry


@pytest.fixture
def bugs(team):
    team.catch_up()
    return [team.analyzed_bug() for _ in range(3)]


@pytest.fixture
def meeting(team, bugs):
    return Visitor(team, TESS).open("/meeting").submit("Start the meeting")


@pytest.fixture
def full_pool(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))


def states(team, bugs):
    return [team.state(bug)[0] for bug in bugs]


def test_after_a_deferral_undo_takes_back_the_deferral(team, bugs, meeting):
    page = meeting.submit("Approve as p1").submit("Defer")
    assert page.text_of("[role=status]") == f"Bug {bugs[1]} is deferred."
    page = page.submit("Undo")
    assert (page.bugs, "Defer" in page.buttons) == ([bugs[1]], True)
    assert states(team, bugs) == ["approved", "analyzed", "analyzed"]
    assert page.submit("Undo").bugs == [bugs[0]]


@pytest.mark.parametrize("last", ["Approve as p1", "Defer"])
def test_the_last_item_can_be_undone_from_the_agenda(team, bugs, meeting, last):
    page = meeting.submit("Defer").submit("Approve as p1").submit(last)
    assert page.path == "/meeting"
    page = page.submit("Undo")
    assert (page.bugs, "Defer" in page.buttons) == ([bugs[2]], True)
    assert states(team, bugs) == ["analyzed", "approved", "analyzed"]


def test_undo_is_not_aimed_at_what_another_triager_did_elsewhere(team, bugs, meeting):
    team.add_members(RosterEntry("Cory", CORY, roles=(Role.ADMIN, Role.TRIAGER)))
    page = meeting.submit("Approve as p1")
    team.approve(bugs[2], by=CORY)
    page.visitor.open(page.path).submit("Undo")
    assert states(team, bugs) == ["analyzed", "analyzed", "approved"]


def test_the_review_list_undoes_one_decision_or_a_selection(team, bugs):
    page = Visitor(team, TESS).open("/review").submit("Approve as p1").submit("Undo")
    assert page.bugs == bugs
    selected = [box["value"] for box in page.html.select("[form=bulk]")]
    page = page.submit("Approve the selected", bug=selected[:2])
    assert page.submit("Undo").bugs == bugs


@under("tags", "impact")
@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize("verdict", ["Send for analysis", "Rate", "Decline"])
def test_every_verdict_at_the_intake_can_be_undone(team, verdict, is_written):
    bug, tess = team.file("", "Core::Graphics"), Visitor(team, TESS)
    tess.open("/intake").submit("Nominate", reference=str(bug))
    team.catch_up()
    before = team.shown(bug)
    page = tess.open("/intake").submit(verdict)
    if is_written:
        team.wait(minutes=1)
        deliver_due_writes()
    assert page.submit("Undo").bugs == [bug]
    team.catch_up()
    assert (team.sync().happenings, team.state(bug)) == ([], ("nominated", None))
    assert (team.shown(bug), len(team.our_comments(bug))) == (before, 3 if is_written else 1)


def test_a_lingering_bug_that_was_put_off_or_declined_comes_back(team):
    bug = team.file("", keywords=["perf"], creation_time="2020-01-01T00:00:00Z")
    team.catch_up()
    search_now()
    page = Visitor(team, TESS).open("/intake/lingering").submit("Not now").submit("Undo")
    page = page.submit("Decline").submit("Undo")
    team.catch_up()
    assert (page.path, page.bugs, team.our_comments(bug)) == ("/intake", [bug], [])


@pytest.mark.parametrize("is_written", [False, True])
def test_undoing_a_decline_in_the_backlog_restores_priority_and_parking(
    team, full_pool, is_written
):
    bugs = [team.assigned_bug(f"[x][qf:p3]{TAG}"), team.assigned_bug()]
    before = [(team.shown(bug), team.case(bug).state_since) for bug in bugs]
    page = Visitor(team, CORY).open("/backlog")
    page = page.submit("Park the selected", bug=bugs[1:], reason="Later.").submit("Park 1 bug")
    page = page.submit("Decline the selected", bug=bugs, reason="Old.")
    page = page.submit("Decline 2 bugs", bug=bugs)
    if is_written:
        team.catch_up()
    page = page.submit("Undo")
    assert (page.bugs, "Parked by Cory: Later." in page.text) == (bugs, True)
    team.catch_up()
    assert [(team.shown(bug), team.case(bug).state_since) for bug in bugs] == before
    assert [team.case(bug).is_parked for bug in bugs] == [False, True]
    assert len(team.our_comments(bugs[0])) == (2 if is_written else 0)


def test_parking_is_undone_and_only_by_an_admin(team, full_pool):
    bug = team.assigned_bug()
    page = Visitor(team, CORY).open("/backlog")
    page = page.submit("Park the selected", bug=[bug], reason="Later.").submit("Park 1 bug")
    tess = Visitor(team, TESS).open(f"/bugs/{bug}")
    assert not [label for label in tess.buttons if label.startswith("Undo")]
    page.submit("Undo")
    assert not team.case(bug).is_parked


def test_a_selection_is_undone_whole_or_not_at_all(team, bugs):
    page = Visitor(team, TESS).open("/review")
    selected = [box["value"] for box in page.html.select("[form=bulk]")]
    page = page.submit("Approve the selected", bug=selected)
    team.edit(bugs[2], status="RESOLVED", resolution="FIXED")
    team.catch_up()
    assert "Nothing was undone" in page.submit("Undo").text
    assert states(team, bugs) == ["approved", "approved", "closed"]


def run_the_schedule(team, **duration):
    team.wait(**duration)
    deliver_due_writes()
    queue_notifications()
    send_due_emails()


@pytest.fixture
def sent_back(team, mailbox):
    """The page after a send-back, with all earlier mail out of the way."""
    team.analyzed_bug()
    run_the_schedule(team, seconds=1)
    return Visitor(team, TESS).open("/review").submit("Send back to", reason="Oops.")


def test_a_slip_that_is_undone_at_once_reaches_nobody(team, mailbox, sent_back):
    run_the_schedule(team, seconds=5)
    sent_back.visitor.open("/bugs/1").submit("Undo")
    run_the_schedule(team, minutes=1)
    assert (len(team.our_comments(1)), mailbox.recipients) == (2, [])


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_decision_undone_while_bugzilla_is_down_reaches_nobody(team, mailbox, sent_back, method):
    team.sandbox.intercept(method, ONE_BUG, respond=(503, ""), times=9)
    run_the_schedule(team, minutes=1)
    assert team.writes(1)[-1].attempts == 1
    sent_back.visitor.open("/bugs/1").submit("Undo")
    team.sandbox.clear_intercepts()
    run_the_schedule(team, hours=1)
    assert (len(team.our_comments(1)), mailbox.recipients) == (2, [])
    assert (team.shown(1)[0], team.sync().open_writes) == ("[qf:analyzed]", [])


def test_a_send_back_that_stands_is_written_and_then_mailed_once(team, mailbox, sent_back):
    run_the_schedule(team, seconds=5)
    assert mailbox.recipients == []
    for _ in range(2):
        run_the_schedule(team, seconds=10)
    assert (team.shown(1)[0], mailbox.recipients) == (TAG, [ALICE])


def test_a_program_undoes_a_deferral_until_the_meeting_ends(team, bugs, meeting):
    tess, deferral = Program(team, TESS), f"/meetings/current/agenda/{bugs[0]}/deferral"
    seen = tess.get(f"/cases/{bugs[0]}")["revision"]
    tess.post(deferral, 204, seen=seen)
    tess.post(f"/cases/{bugs[0]}/undo")
    assert tess.items("/meetings/1/agenda")[0]["deferred"] is False
    tess.post(deferral, 422, seen=seen)
    tess.post(deferral, 204)
    tess.post("/meetings/current/end")
    tess.post(f"/cases/{bugs[0]}/undo", 422)
