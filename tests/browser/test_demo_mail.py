"""The demo shows its mail, and each kind of digest is fit to read."""

from playwright.sync_api import expect

from tests.browser.test_demo import sign_in
from tests.browser.test_every_page import Inspector
from tests.support.process import running_demo

READERS = {
    "profiler": "Pat Profiler",
    "triager": "Tess Triager",
    "coordinator": "Cory Coordinator",
    "summary": "perf-team@example.org",
}


def test_the_demo_has_each_kind_of_digest_at_first_look_and_sends_more(page, demo_folder):
    inspect = Inspector(page)
    with running_demo("--dir", demo_folder) as (address, _):
        sign_in(page, address, "profiler")
        page.get_by_role("link", name="its emails").click()
        inspect("demo-mail")
        digests = page.locator("li:has(a[href*='/digest-'])")
        paths = {
            kind: digests.filter(has_text=reader).get_by_role("link").get_attribute("href")
            for kind, reader in READERS.items()
        }
        before = page.locator("li", has_text=READERS["triager"]).count()
        page.get_by_role("button", name="Send the digests now").click()
        expect(page.locator("li", has_text=READERS["triager"])).to_have_count(before + 1)

        page.goto(address + paths["profiler"])
        heading = page.frame_locator("iframe").get_by_role("heading", level=1)
        expect(heading).to_have_text("Your weekly digest")
        expect(heading).to_have_css("font-size", "22px")
        inspect("demo-letter")
        page.get_by_role("link", name="Plain text").click()
        expect(page.locator("pre")).to_contain_text("Hello Pat Profiler")

        for kind, path in paths.items():
            # Axe is a script, which the frame's policy would not let run.
            html = page.request.get(f"{address}{path}/html").text()
            bare = Inspector(page.context.browser.new_page())
            bare.page.set_content(html)
            bare(f"mail-{kind}")
            inspect.faults += bare.faults
    assert inspect.faults == []
