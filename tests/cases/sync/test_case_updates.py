"""People who work in Bugzilla alone are tracked and credited."""

import pytest

from tests.support.team import (
    ALICE,
    BOB,
    BOT,
    ERIN,
    LAYOUT_OWNER,
    NOBODY,
    ONE_BUG,
    RITA,
    TAG,
    TESS,
    on_both_sites,
)
from triage.cases import queries
from triage.lib.errors import InputError
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry


@on_both_sites
def test_an_analysis_in_bugzilla_is_credited_with_its_own_time(team):
    bug = team.assigned_bug()
    team.edit(
        bug, ALICE, "It is the reflow. [qf:p3]", whiteboard="[qf:analyzed]", component="Layout"
    )
    done_at = team.clock.now().replace(microsecond=0)
    team.wait(minutes=4)
    team.sync()

    case = team.case(bug)
    analysis, event = case.analysis, queries.history_of(case)[-1]
    assert (case.state, analysis.author.email, analysis.priority) == ("analyzed", ALICE, "p3")
    assert (str(analysis.location), analysis.text) == ("Core::Layout", "It is the reflow. [qf:p3]")
    assert (event.source, event.occurred_at) == ("bugzilla", done_at)
    assert event.learnt_at == team.clock.now()
    assert team.write_states(bug) == [("assign", "sent")]


def test_an_analysis_without_a_priority_is_incomplete_until_the_comment_comes(team):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, whiteboard="[qf:analyzed]")
    team.edit(bug, RITA, "This must be qf:p1!")
    team.sync()
    assert not team.case(bug).analysis.is_complete
    with pytest.raises(InputError, match="suggests no priority"):
        team.approve(bug)

    team.edit(bug, ALICE, "I suggest p5.")
    team.edit(bug, ALICE, "Thanks, all.")
    team.sync()
    assert (team.case(bug).suggested_priority, team.case(bug).analysis.text) == (
        "p5",
        "I suggest p5.",
    )


def test_a_suggestion_from_before_a_send_back_does_not_count(team):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, "[qf:p1]", whiteboard="[qf:analyzed]")
    team.sync()
    team.send_back(bug)
    team.sync()
    team.edit(bug, ALICE, whiteboard="[qf:analyzed]")
    team.sync()
    assert team.case(bug).suggested_priority is None


def test_whoever_did_the_analysis_is_credited_even_a_stranger(team):
    by_bob, by_erin = team.assigned_bug(), team.assigned_bug()
    team.edit(by_bob, BOB, "qf:p3", whiteboard="[qf:analyzed]")
    team.edit(by_erin, ERIN, "qf:p3", whiteboard="[qf:analyzed]")
    team.sync()
    assert (team.state(by_bob), team.events(by_bob)[-1]) == (("analyzed", BOB), ("analyzed", "Bob"))
    assert team.events(by_erin)[-1] == ("analyzed", ERIN)


def test_our_needinfo_is_cleared_once_the_analysis_is_in(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    team.edit(bug, ALICE, "qf:p3", whiteboard="[qf:analyzed]")
    team.sync()
    assert team.shown(bug) == ("[qf:analyzed]", ERIN, [])


@pytest.mark.parametrize("whiteboard", ["[qf:analyzed][qf:p3]", "[qf:p3]"])
def test_a_triagers_priority_is_an_approval_that_we_finish(team, whiteboard):
    bug = team.analyzed_bug()
    team.edit(bug, TESS, whiteboard=whiteboard)
    team.sync()
    assert (team.case(bug).state, team.case(bug).priority) == ("approved", "p3")
    assert team.events(bug)[-1] == ("approved", "Tess")
    assert team.shown(bug) == ("[qf:p3]", LAYOUT_OWNER, [])
    assert team.sync().happenings == []


def test_a_triagers_added_priority_outranks_the_one_that_was_there(team):
    bug = team.analyzed_bug(f"[qf:p1:f64]{TAG}")
    team.edit(bug, TESS, whiteboard="[qf:p1:f64][qf:analyzed][qf:p5]")
    team.sync()
    assert team.shown(bug)[0] == "[qf:p5:f64]"


@pytest.mark.parametrize("whiteboard", ["[qf:analyzed][qf:p2]", "[qf:p2]"])
def test_anyone_elses_priority_is_never_reverted_and_goes_on_the_agenda(team, whiteboard):
    bug = team.analyzed_bug()
    team.edit(bug, ERIN, whiteboard=whiteboard)
    team.sync()
    case = team.case(bug)
    assert (case.state, case.priority, case.unconfirmed_priority) == ("analyzed", None, "p2")
    assert team.shown(bug)[0] == whiteboard

    team.approve(bug)
    team.sync()
    assert (team.case(bug).priority, team.shown(bug)[0]) == ("p2", "[qf:p2]")


def test_a_triager_cannot_approve_their_own_analysis_in_bugzilla_either(team):
    team.add_members(RosterEntry("Alice", ALICE, roles=(Role.PROFILER, Role.TRIAGER)))
    bug = team.assigned_bug()
    team.edit(bug, ALICE, whiteboard="[qf:analyzed][qf:p1]")
    team.sync()
    assert (team.case(bug).state, team.case(bug).unconfirmed_priority) == ("analyzed", "p1")


def test_analysis_and_approval_between_two_pulls_are_both_credited(team):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, "[qf:p3]", whiteboard="[qf:analyzed]")
    team.edit(bug, TESS, whiteboard="[qf:p1]")
    team.sync()
    assert team.events(bug)[-2:] == [("analyzed", "Alice"), ("approved", "Tess")]
    assert (team.case(bug).suggested_priority, team.case(bug).priority) == ("p3", "p1")


def test_a_priority_from_before_the_analysis_approves_nothing(team):
    bug = team.assigned_bug()
    team.edit(bug, TESS, whiteboard=f"{TAG}[qf:p1]")
    team.edit(bug, ALICE, whiteboard="[qf:analyzed][qf:p1]")
    team.sync()
    assert (team.case(bug).state, team.case(bug).unconfirmed_priority) == ("analyzed", None)


def test_a_send_back_in_bugzilla_returns_the_bug_and_asks_again(team):
    bug = team.analyzed_bug(assigned_to=ERIN)
    team.edit(bug, TESS, "Which frame?", whiteboard=f"[qf:analyzed]{TAG}")
    team.sync()
    assert (team.state(bug), team.case(bug).round) == (("assigned", ALICE), 1)
    assert ("sent_back", "Tess") in team.events(bug)
    assert team.shown(bug)[2] == [ALICE]


def test_tagging_an_approved_bug_starts_a_round(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    team.sync()
    team.edit(bug, whiteboard=f"[qf:p1]{TAG}")
    team.sync()
    case = team.case(bug)
    assert (case.round, case.state, case.priority, case.is_inherited) == (
        2,
        "assigned",
        None,
        False,
    )
    assert team.shown(bug)[0] == f"[qf:p1]{TAG}"


@pytest.mark.parametrize(("person", "state"), [(TESS, "approved"), (ERIN, "analyzed")])
def test_a_new_rating_stands_or_awaits_confirmation_by_who_made_it(team, person, state):
    rerated, fresh = team.file("[qf:p1]"), team.file("")
    team.sync()
    for bug in (rerated, fresh):
        team.edit(bug, person, whiteboard="[qf:p5]")
    team.sync()
    assert team.case(rerated).state == team.case(fresh).state == state
    assert team.requests("PUT") == []


def test_an_approved_bug_is_followed_until_resolved_and_reopens_as_approved(team):
    bug = team.assigned_bug("[qf:p2]")
    team.edit(bug, status="RESOLVED", resolution="FIXED")
    team.sync()
    assert (team.case(bug).state, team.events(bug)[-1]) == ("closed", ("closed", ERIN))
    team.edit(bug, RITA, status="CONFIRMED")
    team.sync()
    assert (team.case(bug).state, team.case(bug).priority) == ("approved", "p2")


def test_an_inherited_analysis_is_credited_from_the_history(team):
    bug = team.file()
    team.edit(bug, BOB, "Slow paint; qf:p5", whiteboard="[qf:analyzed]")
    team.sync()
    assert (team.state(bug), team.case(bug).suggested_priority) == (("analyzed", BOB), "p5")


def test_a_profiler_who_takes_a_bug_has_it(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    team.edit(bug, BOB, assigned_to=BOB)
    team.sync()
    assert (team.state(bug), team.shown(bug)) == (("assigned", BOB), (TAG, BOB, []))


def test_when_an_engineer_takes_the_bug_the_profiler_is_asked_and_it_stays_theirs(team):
    bug = team.assigned_bug()
    team.edit(bug, assigned_to=ERIN)
    team.sync()
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, ERIN, [ALICE]))
    team.analyze(bug)
    team.approve(bug)
    team.sync()
    assert team.shown(bug) == ("[qf:p1]", ERIN, [])


def test_an_assignee_that_a_person_has_set_again_is_no_longer_ours(team):
    bug = team.analyzed_bug()
    team.edit(bug, assigned_to=ERIN)
    team.edit(bug, ALICE, assigned_to=ALICE)
    team.approve(bug)
    team.sync()
    assert team.shown(bug) == ("[qf:p1]", ALICE, [])


def test_a_profiler_who_unassigns_themself_does_not_get_the_bug_again(team):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    bug = team.assigned_bug()
    team.edit(bug, ALICE, assigned_to=NOBODY)
    team.sync()
    assert team.state(bug) == ("waiting", None)
    assert "Alice has had this bug" in team.case(bug).state_reason


def test_a_move_that_resets_the_assignee_is_no_hand_back(team):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, component="Layout", reset_assigned_to=True)
    team.sync()
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, LAYOUT_OWNER, [ALICE]))


def test_the_keys_owner_can_also_work_in_bugzilla(team):
    team.add_members(RosterEntry("Tess", TESS, login=BOT))
    bug = team.analyzed_bug()
    team.edit(bug, BOT, whiteboard="[qf:analyzed][qf:p3]")
    team.sync()
    assert team.events(bug)[-1] == ("approved", "Tess")


@pytest.mark.parametrize("adviser", [ALICE, BOB, TESS])
def test_a_later_comment_adds_the_priority_and_leaves_author_and_text(team, adviser):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, "The reflow is quadratic; cache it.", whiteboard="[qf:analyzed]")
    team.sync()
    team.edit(bug, adviser, "I suggest p3.")
    team.sync()
    analysis = team.case(bug).analysis
    assert (analysis.author.email, analysis.priority) == (ALICE, "p3")
    assert (analysis.text, team.state(bug)[1]) == ("The reflow is quadratic; cache it.", ALICE)


def test_work_is_credited_although_the_bug_is_resolved_before_the_next_pull(team):
    bug = team.assigned_bug()
    team.edit(bug, ALICE, "qf:p3", whiteboard="[qf:analyzed]")
    team.edit(bug, TESS, whiteboard="[qf:p3]")
    team.edit(bug, status="RESOLVED", resolution="FIXED")
    team.sync()
    assert team.events(bug)[-3:] == [("analyzed", "Alice"), ("approved", "Tess"), ("closed", ERIN)]
    assert team.write_states(bug) == [("assign", "sent")]


def test_a_send_back_and_a_new_analysis_between_two_pulls_are_both_seen(team):
    bug = team.analyzed_bug()
    team.edit(bug, TESS, "Which function?", whiteboard=TAG)
    team.edit(bug, ALICE, "It is Paint; I suggest p5.", whiteboard="[qf:analyzed]")
    team.sync()
    assert ("sent_back", "Tess") in team.events(bug)
    assert (team.case(bug).state, team.case(bug).suggested_priority) == ("analyzed", "p5")


@pytest.mark.parametrize("sent_back", ["here", "in Bugzilla"])
def test_a_profiler_who_takes_a_bug_as_it_is_sent_back_has_it(team, sent_back):
    bug = team.analyzed_bug()
    if sent_back == "here":
        team.send_back(bug)
    else:
        team.edit(bug, TESS, whiteboard=TAG)
    team.edit(bug, BOB, assigned_to=BOB)
    team.sync()
    assert (team.state(bug), team.shown(bug)) == (("assigned", BOB), (TAG, BOB, []))


@pytest.mark.parametrize("meanwhile", ["rated by a stranger", "sent back too late"])
def test_a_reopened_bug_keeps_its_analysis(team, meanwhile):
    bug = team.analyzed_bug()
    if meanwhile == "sent back too late":
        team.send_back(bug)
    else:
        team.edit(bug, whiteboard="[qf:p3]")
    for change in ({"status": "RESOLVED", "resolution": "FIXED"}, {"status": "CONFIRMED"}):
        team.edit(bug, **change)
        team.sync()
    assert (team.state(bug), team.case(bug).analysis.text) == (
        ("analyzed", ALICE),
        "Cache the style.",
    )


def test_a_profiler_who_loses_the_bug_while_a_release_is_on_its_way_is_asked(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    outage = team.sandbox.intercept("PUT", ONE_BUG, respond=(503, ""), times=None)
    for assignee in (BOB, ERIN):
        team.edit(bug, TESS, assigned_to=assignee)
        team.sync()
    outage.remove()
    assert team.sync().is_complete
    assert (team.state(bug), team.shown(bug)) == (("assigned", BOB), (TAG, ERIN, [BOB]))
