"""The impact score under each scheme."""

from tests.support.schemes import under_every_scheme
from tests.support.team import ALICE, TESS
from tests.support.visitor import Visitor
from triage.cases.enums import Source
from triage.cases.review.undo import undo
from triage.people.accounts.members import require_member


@under_every_scheme
def test_a_score_leads_to_the_priority_and_keywords_and_an_undo_takes_them_back(team, words):
    team.site.add_keyword("perf:pageload")
    bug = team.assigned_bug(component="Core::Layout", keywords=["perf"])
    form = Visitor(team, ALICE).open(f"/bugs/{bug}")
    page = form.submit("Update the score", scored="y", impact="pageload-impact=severe")
    assert "Impact 10, medium" in page.text_of("#impact-score")
    page.submit("Submit analysis", next_steps="Cache the style.")
    team.catch_up()
    team.approve(bug)
    team.catch_up()
    assert team.shown(bug)[0] == words.ratings[words.lower]
    assert set(team.site.bug(bug)["keywords"]) == {"perf", "perf:pageload"}

    undo(bug, require_member(TESS), Source.WEB)
    team.catch_up()
    assert (team.shown(bug)[0], team.site.bug(bug)["keywords"]) == (words.analyzed, ["perf"])
