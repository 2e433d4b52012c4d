"""What members do while a write is refused, held, or sent without a reply."""

import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, NOBODY, ONE_BUG, REFUSED, TAG
from triage.cases import queries
from triage.cases.analysis import actions, drafts, questions
from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes
from triage.cases.workload import backlog, handover
from triage.cases.workload.backlog import Measure
from triage.people.accounts.members import require_member


def act(action, subject, by=CORY, **fields):
    return action(subject, require_member(by), Source.WEB, **fields)


def take_queue_of(email):
    act(handover.reassign_queue, require_member(email), to=None, reason="Busy.")


def refuse_and_discard(team, bug):
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED, times=None)
    team.sync()
    team.sandbox.clear_intercepts()
    act(discard_writes, bug)


@pytest.mark.parametrize("owner", [NOBODY, ERIN])
def test_an_assignment_whose_reply_was_lost_does_not_undo_a_handover(team, owner):
    team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
    bug = team.assigned_bug(assigned_to=owner)
    take_queue_of(ALICE)
    team.sync()
    assert team.state(bug) == ("assigned", BOB)
    assert team.shown(bug) == ((TAG, BOB, []) if owner == NOBODY else (TAG, ERIN, [BOB]))


def test_a_write_that_a_restriction_keeps_us_from_checking_shows_as_a_conflict(team):
    team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
    bug = team.assigned_bug()
    team.edit(bug, groups={"add": ["core-security"]})
    team.sync()
    assert [kind for kind, _ in team.events(bug)[-2:]] == ["conflict", "closed"]


def test_a_parked_bug_shows_no_profiler(team):
    bug = team.assigned_bug()
    take_queue_of(ALICE)
    act(backlog.apply_backlog_action, [bug], measure=Measure.PARK, reason="Later.")
    team.sync()
    assert (team.case(bug).is_parked, team.shown(bug)) == (True, (TAG, NOBODY, []))


def test_a_discard_falls_back_no_further_than_the_writes_still_on_their_way(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.configure(bugzilla={"write": False})
    team.approve(bug)
    act(discard_writes, bug)
    team.configure(bugzilla={"write": True})
    team.sync()
    assert (team.state(bug), team.shown(bug)[0]) == (("analyzed", ALICE), "[qf:analyzed]")


def test_a_discarded_send_back_does_not_count(team):
    bug = team.analyzed_bug()
    team.send_back(bug)
    refuse_and_discard(team, bug)
    assert queries.send_backs([team.case(bug)]) == {}


def test_a_discarded_analysis_is_a_draft_again(team):
    bug = team.assigned_bug()
    team.analyze(bug, next_steps="An afternoon's work.")
    refuse_and_discard(team, bug)
    assert team.state(bug) == ("assigned", ALICE)
    assert (
        drafts.find_draft(bug, require_member(ALICE)).fields["next_steps"] == "An afternoon's work."
    )


def test_a_discard_does_not_give_the_bug_to_a_profiler_who_was_only_asked(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    act(questions.ask, bug, ALICE, question="Seen this?", whom=BOB)
    team.sync()
    team.analyze(bug)
    refuse_and_discard(team, bug)
    assert team.state(bug) == ("waiting", None)


def test_a_discard_does_not_return_a_bug_that_was_handed_back(team):
    bug = team.assigned_bug()
    act(actions.hand_back, bug, ALICE, reason="No phone.")
    refuse_and_discard(team, bug)
    assert team.state(bug) == ("waiting", None)
