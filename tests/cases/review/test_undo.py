import pytest

from tests.support.team import ALICE, ERIN, ONE_BUG, TAG, TESS
from triage.cases import queries
from triage.cases.enums import Source
from triage.cases.review.undo import undo
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member


def take_back(bug, by=TESS):
    undo(bug, require_member(by), Source.WEB)


@pytest.mark.parametrize("earlier", ["", "[qf:p3:f64]"])
@pytest.mark.parametrize("delivery", ["not tried", "sent", "reply lost"])
@pytest.mark.parametrize("decision", ["approve", "send_back"])
def test_an_undo_restores_the_case_and_the_bug(team, decision, delivery, earlier):
    bug = team.analyzed_bug(f"[x]{earlier}{TAG}", assigned_to=ERIN)
    before = team.shown(bug)
    getattr(team, decision)(bug)
    if delivery == "reply lost":
        team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
    if delivery != "not tried":
        team.sync()
    take_back(bug)
    assert team.sync().is_complete

    case = team.case(bug)
    assert (team.state(bug), case.priority, case.suggested_priority) == (
        ("analyzed", ALICE),
        None,
        "p1",
    )
    assert (team.shown(bug), queries.send_backs([case])) == (before, {})
    assert len(team.our_comments(bug)) == (2 if delivery == "not tried" else 4)
    assert (team.events(bug)[-1], team.sync().happenings) == (("undone", "Tess"), [])


def test_a_second_undo_leaves_no_priority_of_the_first_decision(team):
    bug = team.analyzed_bug()
    for priority in ("p1", "p3"):
        team.approve(bug, priority=priority)
        team.catch_up()
        take_back(bug)
    team.catch_up()
    assert team.shown(bug)[0] == "[qf:analyzed]"


def test_a_priority_that_awaited_confirmation_does_so_again(team):
    bug = team.analyzed_bug()
    team.edit(bug, whiteboard="[qf:analyzed][qf:p2]")
    team.catch_up()
    team.approve(bug, priority="p5")
    team.catch_up()
    take_back(bug)
    team.catch_up()
    assert (team.shown(bug)[0], team.case(bug).unconfirmed_priority) == (
        "[qf:p2][qf:analyzed]",
        "p2",
    )


@pytest.mark.parametrize("since", ["undone", "analyzed again", "resolved", "decided in Bugzilla"])
def test_a_decision_that_has_been_built_on_cannot_be_undone(team, since):
    bug = team.analyzed_bug()
    team.send_back(bug)
    team.catch_up()
    {
        "undone": lambda: take_back(bug),
        "analyzed again": lambda: team.analyze(bug),
        "resolved": lambda: team.edit(bug, status="RESOLVED", resolution="FIXED"),
        "decided in Bugzilla": lambda: team.edit(bug, TESS, whiteboard="[qf:p5]"),
    }[since]()
    team.catch_up()
    with pytest.raises(InputError, match="no decision to undo"):
        take_back(bug)


def test_only_a_triager_undoes(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    with pytest.raises(InputError, match="Only a triager"):
        take_back(bug, ALICE)
