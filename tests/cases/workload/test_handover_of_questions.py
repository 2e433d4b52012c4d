"""However a bug changes hands, its open question stays open."""

import pytest

from tests.support.schemes import under
from tests.support.team import ALICE, BOB, CORY, ERIN, NOBODY, ONE_BUG, REFUSED, RITA
from triage.cases import transitions
from triage.cases.analysis import actions, questions
from triage.cases.enums import Source
from triage.cases.follow_up.overdue import unanswered_questions
from triage.cases.workload import handover
from triage.core.mail.channel import send_due_emails
from triage.notifications.dispatch import queue_notifications
from triage.people.accounts.members import require_member
from triage.people.pool.membership import deactivate_member
from triage.people.pool.roster.roster_file import RosterEntry

WAYS = {
    "reassigned": lambda team, bug: team.reassign(bug, BOB),
    "queue to the rotation": lambda team, bug: handover.reassign_queue(
        require_member(ALICE), require_member(CORY), Source.WEB, to=None, reason="Ill."
    ),
    "handed back": lambda team, bug: actions.hand_back(
        bug, require_member(ALICE), Source.WEB, reason="No time."
    ),
    "leaver": lambda team, bug: deactivate_member(require_member(CORY), require_member(ALICE)),
    "taken in Bugzilla": lambda team, bug: team.edit(bug, BOB, assigned_to=BOB),
}


def asked_bug(team, whom="", **fields):
    bug = team.assigned_bug(**fields)
    questions.ask(bug, require_member(ALICE), Source.WEB, question="Which page?", whom=whom)
    return bug


@under("tags", "impact")
@pytest.mark.parametrize("way", WAYS)
def test_the_new_profiler_waits_for_the_same_answer(team, way):
    bug = asked_bug(team)
    team.catch_up()
    mark, flags = team.shown(bug)[0], team.site.bug(bug)["flags"]
    WAYS[way](team, bug)
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("asking", BOB), (mark, BOB, [RITA]))
    assert team.site.bug(bug)["flags"] == flags
    team.edit(bug, RITA, "The front page.")
    team.catch_up()
    assert team.state(bug) == ("assigned", BOB)
    assert team.shown(bug) == (team.words.needs_analysis, BOB, [])
    assert team.case(bug).due_on is not None


def test_a_question_that_has_not_left_yet_is_still_asked_and_the_new_profiler_is_mailed(
    team, mailbox
):
    bug = asked_bug(team, assigned_to=ERIN)
    WAYS["queue to the rotation"](team, bug)
    team.catch_up()
    assert (team.state(bug), team.shown(bug)[1:]) == (("asking", BOB), (ERIN, [RITA]))
    queue_notifications()
    send_due_emails()
    assert f"For an answer from {RITA}" in mailbox.text_for(BOB)


@under("tags", "impact")
@pytest.mark.parametrize("end", ["answer", "timeout", "resolved"])
def test_a_question_stays_open_while_the_bug_waits_for_a_profiler(team, end):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    bug = asked_bug(team)
    team.catch_up()
    WAYS["queue to the rotation"](team, bug)
    team.catch_up()
    written = len(team.writes(bug))
    team.catch_up()
    assert (team.state(bug)[0], team.shown(bug)[1:]) == ("waiting", (NOBODY, [RITA]))
    assert len(team.writes(bug)) == written
    if end == "timeout":
        team.wait(days=15)
    else:
        fields = {"status": "RESOLVED", "resolution": "FIXED"} if end == "resolved" else {}
        team.edit(bug, RITA if end == "answer" else ERIN, "Here.", **fields)
    team.catch_up()
    assert transitions.open_question(team.case(bug)) is None
    if end != "resolved":
        assert team.state(bug)[0] == "waiting"
        assert team.shown(bug) == (team.words.needs_analysis, NOBODY, [])


def test_a_kept_question_that_times_out_is_listed_as_unanswered(team):
    bug = asked_bug(team)
    team.catch_up()
    team.reassign(bug, BOB)
    team.catch_up()
    team.wait(days=15)
    team.catch_up()
    assert [(case.bug_id, case.profiler.name) for case, _ in unanswered_questions()] == [(1, "Bob")]


def test_nobody_waits_for_their_own_answer(team):
    bug = asked_bug(team, whom=BOB)
    team.catch_up()
    team.reassign(bug, BOB)
    assert team.state(bug) == ("assigned", BOB)


@pytest.mark.parametrize("refused", ["before the hand-over", "after it"])
def test_nobody_waits_for_a_question_that_bugzilla_refused(team, refused):
    bug = asked_bug(team, assigned_to=ERIN)
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED)
    if refused == "before the hand-over":
        team.sync()
    team.reassign(bug, BOB)
    team.sync()
    team.sync()
    assert (team.state(bug), team.shown(bug)[2]) == (("assigned", BOB), [BOB])
