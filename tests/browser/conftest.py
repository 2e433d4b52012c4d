import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.dashboard import PATIENCE_MILLISECONDS, Dashboard, serving

_NAMES = ("chromium", "chromium-browser", "google-chrome")

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="package")  # Playwright's event loop must end before other tests need one.
def browser():
    path = os.environ.get("TRIAGE_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, _NAMES)), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is missing: run `apt-get install chromium`, or set TRIAGE_TEST_CHROMIUM "
            "to the path of Chromium or Chrome."
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(request, browser):
    """A tab in Chromium. A complaint in its console, such as a blocked style, fails the test."""
    page, complaints = browser.new_page(**getattr(request, "param", {})), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    yield page
    for context in browser.contexts:
        context.close()
    assert [text for text in complaints if "Failed to load resource" not in text] == []


@pytest.fixture
def dashboard(request, team, page):
    """The team's pages in that tab, under the sub-path that a test gives as its parameter."""
    with serving(team, getattr(request, "param", "")) as base_url:
        yield Dashboard(team, page, base_url)
