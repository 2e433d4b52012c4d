from playwright.sync_api import expect

from tests.support.team import TESS


def test_the_text_on_show_follows_the_choice_and_is_the_one_filed(team, bench, dashboard):
    team.configure(reports={"component": "Core::Performance"})
    team.catch_up()
    bench.regression()
    dashboard.sign_in(TESS)
    dashboard.open("/alerts/1")
    dashboard.unfold("Confirm")
    text = dashboard.page.locator(".bug-text pre:visible")
    expect(text).not_to_contain_text("startup")
    dashboard.tick("Include the details")
    expect(text).to_contain_text("startup")
    dashboard.tick("Neutral text")
    shown = text.inner_text()
    dashboard.send("File the bug")
    dashboard.sync()
    (bug,) = team.site.bug_ids()
    assert shown == f"{team.site.bug(bug)['summary']}\n\n{team.site.comments(bug)[0]['text']}"
    dashboard.open(f"/bugs/{bug}")
    dashboard.shows("startup (time)", '[aria-label="Private details"]')
