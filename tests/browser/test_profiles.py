from playwright.sync_api import expect

from jobs import hints, profiles
from tests.support.evidence import attach, run_jobs
from tests.support.team import ALICE
from triage.evidence.profiles import store
from triage.evidence.profiles import views as pages
from triage.sandbox.demo.profiles import sample_profile

CHAT = sample_profile("chat-scrolling").content()
VIEWER = """<script>
addEventListener("message", ({ data, source }) => {
  if (data.name === "ready:request") source.postMessage({ name: "ready:response" }, "*");
  if (data.name === "inject-profile") document.title = `${data.profile.byteLength} bytes`;
});
</script>"""


def test_from_an_attachment_to_a_submitted_analysis(team, dashboard, monkeypatch):
    monkeypatch.setattr(pages, "VIEWER", team.sandbox.url)
    page, bug = dashboard.page, team.file()
    page.context.route(
        "**/from-post-message/", lambda r: r.fulfill(body=VIEWER, content_type="text/html")
    )
    attach(team, bug, CHAT, "scrolling.json.gz")
    run_jobs(team)
    dashboard.sign_in(ALICE)
    dashboard.open(f"/bugs/{bug}")
    dashboard.shows("Layout forced by script took", "#glance")

    dashboard.follow("Flame graph and more")
    call = page.locator(".call", has_text="nsBlockFrame::ReflowDirtyLines").first
    page.get_by_label("Find a function").fill("reflowdirty")
    dashboard.shows("in 2 places", ".flame-tally")
    call.locator("rect").click()
    expect(call).to_have_attribute("width", "100%")
    page.keyboard.press("Escape")
    expect(call).not_to_have_attribute("width", "100%")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open in the Firefox Profiler").click()
    expect(opened.value).to_have_title(f"{len(CHAT)} bytes")

    dashboard.follow(f"Bug {bug}")
    dashboard.main.get_by_role("button", name="Use Core::Layout").click()
    expect(dashboard.field("Component")).to_have_value("Core::Layout")
    draft = dashboard.field("Next steps").input_value()
    dashboard.fill({"Next steps": f"{draft} Keep the scroll height."})
    page.get_by_role("radio", name="p1").check()
    dashboard.send("Submit analysis")
    dashboard.shows("It rests on the profile scrolling.json.gz", "#analysis")
    dashboard.sync()
    assert team.site.bug(bug)["component"] == "Layout"
    assert "most of all from keepScrollPosition" in team.our_comments(bug)[-1]


def test_an_upload_appears_by_itself_and_fills_an_untouched_form(team, dashboard):
    bug = team.assigned_bug()
    dashboard.sign_in(ALICE)
    dashboard.open(f"/bugs/{bug}")
    dashboard.unfold("Upload a profile")
    file = {"name": "mine.json.gz", "mimeType": "application/gzip", "buffer": CHAT}
    dashboard.field("Profile").set_input_files(file)
    dashboard.send("Upload")
    dashboard.shows("Being read", "#evidence")
    dashboard.fill({"Why it stays there": "Typed meanwhile"})
    profiles.run()
    hints.run()
    dashboard.shows("Core::Layout", "#hints")
    assert "Layout forced by script" in dashboard.field("Next steps").input_value()
    expect(dashboard.field("Why it stays there")).to_have_value("Typed meanwhile")
    basis = dashboard.field("The profile that it rests on")
    expect(basis).to_have_value(str(store.profiles_of(bug)[0].id))
