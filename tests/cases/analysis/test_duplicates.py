"""A duplicate's original is looked up before anything is written."""

import pytest

from tests.support.team import ALICE, ERIN, TAG, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import actions
from triage.cases.enums import Source
from triage.people.accounts.members import require_member


def conclude(bug, original):
    findings = {"outcome": "duplicate", "explanation": "The same leak."}
    actions.submit_outcome(
        bug, require_member(ALICE), Source.WEB, duplicate_of=str(original), **findings
    )


@pytest.mark.parametrize("original", ["missing", "restricted"])
def test_without_an_original_the_bug_comes_back_with_its_text(team, original):
    bug, other = team.assigned_bug(), 4242
    if original == "restricted":
        team.site.restrict(other := team.file(""))
    conclude(bug, other)
    assert team.sync().is_complete
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, ALICE, []))
    assert len(team.our_comments(bug)) == 1
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    assert f"Bug {other} does not exist, or is restricted" in page.text_of(".notice")
    assert page.text_of("[name=explanation]") == "The same leak."


def test_a_confirmation_that_came_before_the_look_up_is_void_and_its_triager_is_told(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    conclude(bug, 4242)
    team.approve(bug)
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, ERIN, [ALICE]))
    assert "did not take effect" in Visitor(team, TESS).open("/review").text


def test_a_resolved_original_is_fine_and_an_outage_decides_nothing(team):
    bug, original = team.assigned_bug(), team.file("", status="RESOLVED", resolution="FIXED")
    conclude(bug, original)
    team.sandbox.intercept("GET", f"/rest/bug/{original}", respond=(503, ""), times=9)
    team.sync()
    assert team.state(bug)[0] == "analyzed"
    team.sandbox.clear_intercepts()
    team.sync()
    assert f"duplicate of bug {original}" in team.our_comments(bug)[-1]
