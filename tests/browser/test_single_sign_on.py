"""Only a browser shows that our policy and our cookie allow the trip to a provider and back."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.support.provider import Provider, running_mock
from tests.support.team import ALICE


@pytest.fixture
def provider(tmp_path):
    with running_mock(tmp_path / "provider.log") as mock, Provider(mock) as running:
        yield running


@pytest.fixture
def base_url(team, provider):
    server = make_server("127.0.0.1", 0, None, threaded=True)
    # By another name than the provider's, so that they are two sites to the browser.
    base_url = f"http://localhost:{server.port}/perf"
    team.configure(app={"base_url": base_url}, oidc=provider.register(base_url))
    server.app = team.another_process()
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield base_url
    server.shutdown()
    thread.join()


def test_signing_in_at_a_provider_leads_on_to_the_wanted_page(provider, base_url, page):
    page.route("https://**", lambda route: route.abort())  # The mock's page wants a CDN's styles.
    provider.describe_someone(email=ALICE, email_verified=True)
    page.goto(f"{base_url}/account")
    page.get_by_role("link", name="Sign in with single sign-on").click()
    page.get_by_placeholder("sub").fill("someone")
    page.get_by_role("button", name="Authorize").click()
    expect(page).to_have_url(f"{base_url}/account")
    expect(page.get_by_role("main")).to_contain_text(ALICE)


def authorize(page):
    page.get_by_placeholder("sub").fill("someone")
    page.get_by_role("button", name="Authorize").click()


def test_the_daily_check_keeps_the_wanted_page_and_what_is_typed_in_another_tab(
    team, provider, base_url, browser
):
    context = browser.new_context()
    context.route("https://**", lambda route: route.abort())
    provider.describe_someone(email=ALICE, email_verified=True)
    typing, *others = (context.new_page() for _ in range(3))
    typing.goto(f"{base_url}/sign-in/oidc?next=/account")
    authorize(typing)
    typing.get_by_label("Name of a new token").fill("Typed yesterday")
    team.wait(days=1)

    addresses = [f"{base_url}/bugs?q=slow", f"{base_url}/pool"]
    for tab, address in zip(others, addresses, strict=True):
        tab.goto(address, wait_until="commit")
        expect(tab.get_by_placeholder("sub")).to_be_visible()  # Without a click here.
    for tab, address in zip(others, addresses, strict=True):
        authorize(tab)
        expect(tab).to_have_url(address)
    typing.get_by_role("button", name="Make a token").click()
    expect(typing.get_by_role("button", name="Revoke Typed yesterday")).to_be_visible()


def test_a_form_that_is_sent_when_the_check_is_due_leads_through_the_provider(
    team, provider, base_url, page
):
    page.route("https://**", lambda route: route.abort())
    provider.describe_someone(email=ALICE, email_verified=True)
    page.goto(f"{base_url}/sign-in/oidc?next=/account")
    authorize(page)
    expect(page).to_have_url(f"{base_url}/account")
    team.wait(days=1)
    page.get_by_role("button", name="Turn on").click()
    authorize(page)
    expect(page.get_by_role("link", name="Alice: your account")).to_be_visible()
