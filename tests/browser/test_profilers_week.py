"""Half a day with the dashboard: one bug has no profile, one needs a phone, one is real."""

import pytest
from playwright.sync_api import expect

from jobs import delivery, notifications
from tests.browser.dashboard import PASSWORD
from tests.support.mentors import give_mentor
from tests.support.team import ALICE, BOB, RITA, TAG
from triage.cases.analysis.drafts import MAX_DRAFT_LENGTH
from triage.people.pool.roster.roster_file import RosterEntry

PROFILE = "https://share.firefox.dev/3AbC"

under_a_sub_path = pytest.mark.parametrize("dashboard", ["/perf"], indirect=True)


def kept_in_browser(page):
    return page.evaluate("Object.values(localStorage).join()")


@under_a_sub_path
def test_a_profilers_week(team, mailbox, dashboard, page):
    team.add_members(RosterEntry("Alice", ALICE, ("Core::Layout",), capacity=4))
    give_mentor(ALICE, BOB)
    bare, phone, twin = (team.file(component="Core::Layout") for _ in range(3))
    real = team.file(f"[qf:p1]{TAG}", "Core::Layout", comments=[{"text": f"See {PROFILE}."}])
    dashboard.sync()

    # The urgent bug is next, and its profile has been picked out.
    dashboard.sign_in(ALICE)
    for fact in ("It is urgent.", "Due 18 Mar 2026", "Not opened yet."):
        expect(dashboard.bug(real)).to_contain_text(fact)
    dashboard.follow("Start on it")
    expect(page.locator("#evidence a")).to_have_attribute("href", PROFILE)
    dashboard.fill({"Next steps": "Reflow takes 80%."})
    dashboard.shows("Draft saved", "#draft-status")
    dashboard.unfold("I am stuck")
    dashboard.fill({"What have you tried?": "The stacks have no symbols."})
    dashboard.send("Tell Bob")
    dashboard.says("on its way to Bob")
    notifications.run()
    delivery.run_emails()
    assert f"{dashboard.base_url}/bugs/{real}" in mailbox.text_for(BOB)
    dashboard.fill({"Add time": "1.5h"})
    dashboard.send("Log")
    dashboard.shows("Your time: 1 h 30 min")

    # The other three need no profiling today.
    dashboard.go_to("My queue")
    dashboard.follow(str(bare))
    dashboard.shows("Nobody has shared a profile", "#evidence")
    dashboard.unfold("Ask the reporter")
    dashboard.fill({"Question": "Which page?"})
    dashboard.send("Send the question")
    dashboard.shows(f"Waiting for {RITA}")

    dashboard.open(f"/bugs/{phone}")
    dashboard.unfold("Hand back")
    dashboard.fill({"Why not you?": "I have no Android phone."})
    dashboard.send("Hand it back")
    dashboard.says("back with the pool")

    dashboard.open(f"/bugs/{twin}")
    dashboard.unfold("End without a priority")
    expect(dashboard.field("Duplicate of")).to_be_hidden()
    page.get_by_role("radio", name="Duplicate").check()
    dashboard.fill({"Duplicate of": str(real), "What you found": "The same stack."})
    dashboard.send("Submit the outcome")
    dashboard.shows(f"Duplicate of bug {real}", "#analysis")
    dashboard.sync()
    assert RITA in team.shown(bare)[2]
    assert team.case(phone).profiler != team.case(real).profiler

    # A week later the reporter has answered, and the draft is still there.
    team.wait(weeks=1)
    team.edit(bare, RITA, "The front page.")
    dashboard.sync()
    dashboard.go_to("My queue")
    expect(dashboard.bug(bare)).to_contain_text(f"Answered by {RITA}.")
    dashboard.follow("Go on with it")
    expect(dashboard.field("Next steps")).to_have_value("Reflow takes 80%.")
    dashboard.fill({"Component": "Core::Graphics"})
    page.get_by_role("radio", name="p1").check()
    dashboard.send("Preview")
    dashboard.shows("Layout → Graphics", "#preview")
    expect(page.locator("#preview")).to_be_in_viewport()
    previewed = page.locator("#preview .prose").text_content()
    dashboard.send("Submit analysis")
    dashboard.says("is with the triage team")
    dashboard.sync()
    assert team.our_comments(real)[-1].startswith(previewed)
    assert (team.site.bug(real)["component"], kept_in_browser(page)) == ("Graphics", "")


@under_a_sub_path
def test_what_is_typed_after_the_sign_in_has_expired_is_there_after_the_next(team, dashboard, page):
    bug = team.assigned_bug()
    dashboard.sign_in(ALICE, PASSWORD)
    dashboard.open(f"/bugs/{bug}")
    page.context.clear_cookies()
    page.get_by_role("radio", name="p3").check()
    dashboard.fill({"Next steps": "Half done."})
    dashboard.shows("Kept in this browser only.", "#draft-status")

    dashboard.follow("Open the bug again")
    dashboard.fill({"Email": ALICE, "Password": PASSWORD})
    dashboard.send("Sign in")
    dashboard.shows("Draft saved", "#draft-status")
    assert kept_in_browser(page) == ""
    page.reload()  # So this comes from the server.
    expect(dashboard.field("Next steps")).to_have_value("Half done.")
    expect(page.get_by_role("radio", name="p3")).to_be_checked()


def test_autosave_needs_no_storage_and_tells_a_refusal_from_an_expiry(team, dashboard, page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw 1; } })")
    bug = team.assigned_bug()
    dashboard.sign_in(ALICE)
    dashboard.open(f"/bugs/{bug}")
    dashboard.fill({"Next steps": "Half done."})
    dashboard.shows("Draft saved", "#draft-status")
    dashboard.fill({"Next steps": "slow " * (MAX_DRAFT_LENGTH // 5 + 1)})
    dashboard.shows("to see why", "#draft-status")
