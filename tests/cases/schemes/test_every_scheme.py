"""The process, stated once and run under each kind of scheme."""

import pytest

from tests.support.schemes import under_both_schemes, under_every_scheme
from tests.support.team import ALICE, CORY, ERIN, LAYOUT_OWNER, ONE_BUG, RITA, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import questions
from triage.cases.analysis.actions import submit_outcome
from triage.cases.enums import Source
from triage.cases.review.intake import actions
from triage.cases.review.undo import undo
from triage.cases.sync.held_writes import discard_writes
from triage.people.accounts.members import require_member


def act(team, action, subject, by=TESS, **fields):
    action(subject, require_member(by), Source.WEB, **fields)
    assert team.sync().is_complete


def settled(team, bug):
    """The state and the value, once someone's comment has had the bug read again."""
    team.edit(bug, ERIN, "Me too.")
    assert team.sync(sweep=True).happenings == []
    return team.case(bug).state, team.shown(bug)[0]


@under_every_scheme
def test_a_bug_goes_from_the_queue_to_a_priority_and_round_again(team, words):
    bug = team.assigned_bug()
    assert team.shown(bug) == (words.needs_analysis, ALICE, [])
    team.analyze(bug, priority=words.ratings[words.lower].upper())
    team.catch_up()
    assert settled(team, bug) == ("analyzed", words.analyzed)
    assert f"Suggested priority: {words.ratings[words.lower]}" in team.our_comments(bug)[-1]

    team.send_back(bug)
    team.catch_up()
    assert settled(team, bug) == ("assigned", words.needs_analysis)
    team.analyze(bug)
    team.approve(bug)
    team.catch_up()
    assert settled(team, bug) == ("approved", words.ratings[words.top])
    assert team.shown(bug)[1:] == (LAYOUT_OWNER, [])

    team.mark(bug, words.needs_analysis)
    team.catch_up()
    assert (team.case(bug).state, team.case(bug).round) == ("assigned", 2)


@under_every_scheme
@pytest.mark.parametrize("answer", ["comment", "cleared needinfo"])
def test_a_question_shows_until_its_answer(team, words, answer):
    bug = team.assigned_bug()
    act(team, questions.ask, bug, ALICE, question="Which page?")
    assert settled(team, bug) == ("asking", words.asking)
    if answer == "comment":
        team.edit(bug, RITA, "The front page.")
    else:
        team.edit(bug, RITA, flags=[{"name": "needinfo", "status": "X"}])
    team.catch_up()
    assert settled(team, bug) == ("assigned", words.needs_analysis)
    assert team.shown(bug)[1:] == (ALICE, [])


@under_every_scheme
def test_a_nomination_waits_for_the_intake_and_a_refusal_stays_one(team, words):
    bug = team.file("", "Core::Graphics")
    act(team, actions.nominate, str(bug))
    assert settled(team, bug) == ("nominated", words.nominated)
    act(team, actions.decline, bug)
    assert settled(team, bug) == ("declined", words.declined)
    act(team, actions.nominate, str(bug))
    act(team, actions.rate, bug, priority=words.top)
    act(team, undo, bug)
    assert settled(team, bug) == ("nominated", words.nominated)
    act(team, actions.request_analysis, bug)
    assert settled(team, bug) == ("assigned", words.needs_analysis)


@under_every_scheme
def test_a_confirmed_outcome_ends_the_case_until_it_is_undone(team, words):
    bug = team.assigned_bug()
    act(
        team,
        submit_outcome,
        bug,
        ALICE,
        outcome="already_fixed",
        explanation="Fast now.",
    )
    team.approve(bug)
    team.catch_up()
    assert settled(team, bug) == ("closed", words.empty)
    act(team, undo, bug)
    assert settled(team, bug) == ("analyzed", words.analyzed)


@under_both_schemes
@pytest.mark.parametrize("decision", ["approve", "send_back"])
def test_a_decision_whose_reply_was_lost_can_be_undone(team, words, decision):
    bug = team.analyzed_bug()
    getattr(team, decision)(bug)
    team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
    team.sync()
    act(team, undo, bug)
    assert settled(team, bug) == ("analyzed", words.analyzed)
    assert len(team.our_comments(bug)) == 4


@under_both_schemes
def test_discarding_an_approval_leaves_the_bug_analyzed(team, words):
    bug = team.analyzed_bug()
    team.configure(bugzilla={"write": False})
    team.approve(bug)
    act(team, discard_writes, bug, CORY)
    assert settled(team, bug) == ("analyzed", words.analyzed)


@under_both_schemes
def test_an_analyzed_bug_is_still_that_after_being_resolved_or_restricted(team, words):
    bug = team.analyzed_bug()
    for away, back in [
        ({"status": "RESOLVED", "resolution": "FIXED"}, {"status": "CONFIRMED"}),
        ({"groups": {"add": ["core-security"]}}, {"groups": {"remove": ["core-security"]}}),
    ]:
        for edit, state in [(away, "closed"), (back, "analyzed")]:
            team.edit(bug, **edit)
            team.catch_up()
            assert team.case(bug).state == state


@under_every_scheme
@pytest.mark.parametrize(("by", "state"), [(TESS, "approved"), (ERIN, "analyzed")])
def test_only_a_triagers_priority_in_bugzilla_is_an_approval(team, words, by, state):
    bug = team.analyzed_bug()
    team.mark(bug, words.ratings[words.lower], by)
    team.catch_up()
    case = team.case(bug)
    assert (case.priority or case.unconfirmed_priority) == words.lower
    assert settled(team, bug) == (state, words.ratings[words.lower])


@under_every_scheme
def test_an_analysis_made_in_bugzilla_is_credited_and_can_be_sent_back(team, words):
    bug = team.assigned_bug()
    comment = f"It is all reflow. I suggest {words.ratings[words.lower]}."
    team.mark(bug, words.analyzed, ALICE, comment=comment)
    team.catch_up()
    analysis = team.case(bug).analysis
    assert (analysis.author.email, analysis.priority) == (ALICE, words.lower)
    assert settled(team, bug) == ("analyzed", words.analyzed)
    team.send_back(bug)
    team.catch_up()
    assert settled(team, bug) == ("assigned", words.needs_analysis)


@under_every_scheme
def test_the_first_sync_inherits_rated_bugs_and_writes_nothing_to_them(team, words):
    bug = team.file("")
    team.mark(bug, words.ratings[words.top])
    team.catch_up()
    case = team.case(bug)
    assert (case.state, case.priority, team.requests("PUT")) == ("approved", words.top, [])


@under_every_scheme
def test_pages_rank_and_name_priorities_as_the_scheme_does(team, words):
    keys = list(words.ratings)[:3]
    bugs = {key: team.assigned_bug() for key in reversed(keys)}
    for key, bug in bugs.items():
        team.analyze(bug, priority=key)
    team.catch_up()
    tess = Visitor(team, TESS)
    for address in ("/review", "/bugs?sort=priority"):
        assert tess.open(address).bugs == [bugs[key] for key in keys]
    assert tess.open(f"/bugs?priority={words.lower}").bugs == [bugs[words.lower]]
    assert tess.open("/bugs").text_of(".pill.rank-1") == f"{words.top} suggested"
