"""The keywords that an analysis implies reach the bug with its approval."""

import pytest

from tests.support.team import ERIN, ONE_BUG, TESS, on_both_sites
from triage.cases.enums import Source
from triage.cases.review.undo import undo
from triage.people.accounts.members import require_member

# The site has the first two of perf:pageload, reproducible and top50.
ANSWERS = "pageload-impact=some,reproducible,pages-affected=major"
OURS = {"perf:pageload", "reproducible"}

reply_or_none = pytest.mark.parametrize("lose_reply", [False, True], ids=["reply", "lost reply"])


@pytest.fixture
def bug(team):
    for keyword in ("perf:pageload", "Reproducible", "jank"):
        team.site.add_keyword(keyword)
    bug = team.assigned_bug(keywords=["perf"])
    team.analyze(bug, impact=ANSWERS)
    team.sync()
    return bug


def keywords(team, bug):
    return set(map(str.lower, team.site.bug(bug)["keywords"]))


def take_back(team, bug):
    undo(bug, require_member(TESS), Source.WEB)
    assert team.sync().is_complete


@on_both_sites
def test_the_approval_adds_those_that_exist_in_its_one_update(team, bug):
    assert keywords(team, bug) == {"perf"}
    before = len(team.requests("PUT"))
    team.approve(bug, priority="p3")
    assert team.sync().is_complete
    assert (keywords(team, bug), team.shown(bug)[0]) == ({"perf", *OURS}, "[qf:p3]")
    assert team.sync().happenings == []
    assert len(team.requests("PUT")) == before + 1


def test_the_setting_turns_them_off(team, bug):
    team.configure(impact={"add_keywords": False})
    team.approve(bug)
    team.sync()
    assert (keywords(team, bug), team.shown(bug)[0]) == ({"perf"}, "[qf:p1]")


def test_a_site_that_will_not_list_its_keywords_still_gets_the_approval(team, bug):
    team.approve(bug)
    refusal = (404, '{"error": true, "code": 51, "message": "There is no such field."}')
    team.sandbox.intercept("GET", "/rest/field/bug/keywords", respond=refusal, times=None)
    assert team.sync().is_complete
    assert (keywords(team, bug), team.shown(bug)[0]) == ({"perf"}, "[qf:p1]")


@pytest.mark.parametrize("whiteboard", ["[qf:analyzed][qf:p1]", "[qf:p1]"])
def test_an_approval_in_bugzilla_adds_them_too(team, bug, whiteboard):
    team.edit(bug, TESS, whiteboard=whiteboard)
    team.sync()
    assert (keywords(team, bug), team.state(bug)[0]) == ({"perf", *OURS}, "approved")


def test_a_priority_that_awaits_confirming_adds_none(team, bug):
    team.edit(bug, ERIN, whiteboard="[qf:p1]")
    team.sync()
    assert keywords(team, bug) == {"perf"}


@reply_or_none
def test_undo_takes_back_only_what_we_added(team, bug, lose_reply):
    team.edit(bug, keywords={"add": ["reproducible"]})
    team.approve(bug)
    team.sandbox.intercept("PUT", ONE_BUG, lose_reply=lose_reply)
    team.sync()
    assert keywords(team, bug) == {"perf", *OURS}
    take_back(team, bug)
    assert keywords(team, bug) == {"perf", "reproducible"}
    assert "repair" not in dict(team.write_states(bug))

    team.approve(bug)
    team.sync()
    assert keywords(team, bug) == {"perf", *OURS}


def test_one_that_a_person_added_a_moment_before_us_is_theirs(team, bug):
    team.approve(bug)
    edit = {"keywords": {"add": ["reproducible"]}}
    team.sandbox.intercept("PUT", ONE_BUG, before=lambda: team.edit(bug, **edit))
    team.sync()
    take_back(team, bug)
    assert keywords(team, bug) == {"perf", "reproducible"}


def test_one_that_a_person_took_off_and_put_back_is_theirs(team, bug):
    team.approve(bug)
    team.sync()
    for action in ("remove", "add"):
        team.edit(bug, keywords={action: ["reproducible"]})
    take_back(team, bug)
    assert keywords(team, bug) == {"perf", "reproducible"}


def test_a_keyword_that_our_write_brought_back_is_removed_again(team, bug):
    team.site.add_keyword("Old")
    team.edit(bug, keywords={"add": ["Old"]})
    team.approve(bug)
    edit = {"keywords": {"remove": ["Old"]}}
    team.sandbox.intercept("PUT", ONE_BUG, overlap=lambda: team.site.edit(bug, ERIN, **edit))
    assert team.sync().is_complete
    assert keywords(team, bug) == {"perf", *OURS}
    assert team.write_states(bug)[-1] == ("repair", "sent")


def test_a_keyword_that_our_write_undid_is_restored_beside_ours(team, bug):
    team.approve(bug)
    edit = {"keywords": {"add": ["jank"]}}
    team.sandbox.intercept("PUT", ONE_BUG, overlap=lambda: team.site.edit(bug, ERIN, **edit))
    assert team.sync().is_complete
    assert keywords(team, bug) == {"perf", "jank", *OURS}
    assert team.write_states(bug)[-2:] == [("approve", "sent"), ("repair", "sent")]
