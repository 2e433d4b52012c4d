import pytest
from playwright.sync_api import expect

from tests.support.team import ALICE
from triage.cases.analysis.impact.answers import CALCULATOR

PASTE = "Or paste a link of Mozilla's impact calculator"
LINK = f"{CALCULATOR}?platform-android=true&pageload-impact=some&pages-affected=major"


@pytest.fixture
def bug(team, dashboard):
    bug = team.assigned_bug(component="Core::Layout")
    dashboard.sign_in(ALICE)
    dashboard.open(f"/bugs/{bug}")
    dashboard.fill({"Next steps": "Cache the style."})
    dashboard.tick("Score the impact")
    return bug


def scores(dashboard, text):
    dashboard.shows(text, "#impact-score")


def test_the_score_follows_the_answers_and_a_pasted_link(team, dashboard, page, bug):
    scores(dashboard, "Impact 0, none implies p5")
    dashboard.tick("Windows")
    dashboard.choose("Site", "Janky")
    scores(dashboard, "Impact 6, low implies p5 perf:responsiveness")

    dashboard.fill({PASTE: CALCULATOR})
    dashboard.field(PASTE).press("Enter")
    scores(dashboard, "That holds no answers")
    dashboard.fill({PASTE: LINK})
    scores(dashboard, "Impact 75, high implies p1")
    expect(dashboard.field("Windows")).not_to_be_checked()
    dashboard.tick("Chrome has it too")
    scores(dashboard, "Impact 22.5, medium implies p3")

    dashboard.shows("Draft saved", "#draft-status")
    page.reload()
    scores(dashboard, "Impact 22.5")
    dashboard.send("Submit analysis")
    assert team.case(bug).suggested_priority == "p3"


def test_answers_outlive_a_lost_connection_and_leave_a_chosen_priority(dashboard, page, bug):
    dashboard.shows("Draft saved", "#draft-status")
    page.route("**/analysis/*", lambda route: route.abort())
    page.get_by_role("radio", name="p1").check()
    dashboard.tick("Animations stutter")
    dashboard.choose("Page load", "Much slower")
    scores(dashboard, "cannot be fetched")
    dashboard.shows("Kept in this browser only", "#draft-status")

    page.unroute("**/analysis/*")
    page.reload()
    scores(dashboard, "Impact 11, medium implies p3")
    expect(page.get_by_role("radio", name="p1")).to_be_checked()


@pytest.mark.parametrize("page", [{"java_script_enabled": False}], indirect=True, ids=["plain"])
def test_a_button_scores_without_javascript(team, dashboard, page, bug):
    dashboard.choose("Page load", "Much slower")
    dashboard.send("Update the score")
    scores(dashboard, "Impact 10, medium implies p3")
    dashboard.send("Submit analysis")
    assert team.case(bug).suggested_priority == "p3"
