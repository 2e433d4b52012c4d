import json
import socket
from urllib.parse import parse_qsl, urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support.database import everything_stored
from tests.support.provider import Provider, entra_claims, running_mock
from tests.support.team import ALICE, CAST, CORY
from tests.support.visitor import Visitor
from triage.core.settings import AppSettings, current_settings
from triage.lib.errors import InputError
from triage.people.accounts.tokens import list_tokens

DISCOVERY, TOKEN = "/.well-known/openid-configuration", "/oauth2/token"
VERIFIED = {"email": ALICE, "email_verified": True}


@pytest.fixture(scope="module")
def mock_url(tmp_path_factory):
    with running_mock(tmp_path_factory.mktemp("provider") / "log") as url:
        yield url


@pytest.fixture
def provider(team, mock_url):
    with Provider(mock_url) as running:
        team.configure(oidc=running.register(current_settings(AppSettings).base_url))
        yield running


def leave(visitor, start="/sign-in"):
    """Follow the sign-in page's link, and return the provider's address that it leads to."""
    link = visitor.open(start).html.find("a", string="Sign in with single sign-on")
    origin = urlsplit(current_settings(AppSettings).base_url)._replace(path="").geturl()
    return visitor.client.get(link["href"], base_url=origin).location


def sign_in(team, provider, start="/sign-in", **claims):
    visitor = Visitor(team)
    return visitor.open(provider.answer(leave(visitor, start), **claims))


def assert_shut_out(page, status, words):
    assert page.status == status
    assert words in page.text
    assert page.visitor.open("/bugs").path == "/sign-in"


def finding(team):
    findings = json.loads(team.run("check", "--json").stdout)
    (found,) = [each for each in findings if each["subject"] == "Single sign-on"]
    return found["level"], found["text"]


def test_a_member_gets_in_by_their_verified_address_with_pkce_state_and_nonce(team, provider):
    visitor = Visitor(team)
    address = leave(visitor, "/pool")
    page = visitor.open(provider.answer(address, email=ALICE.upper(), email_verified=True))
    assert (page.path, page.text_of(".account strong")) == ("/pool", "Alice")
    asked = dict(parse_qsl(urlsplit(address).query))
    verifier = provider.forms[TOKEN]["code_verifier"]
    assert asked["code_challenge"] == create_s256_code_challenge(verifier)
    assert {"state", "nonce"} <= asked.keys()


def test_it_works_under_a_sub_path(team, provider):
    base_url = "https://tools.example.org/perf"
    team.configure(app={"base_url": base_url}, oidc=provider.register(base_url))
    assert sign_in(team, provider, "/perf/pool", **VERIFIED).path == "/perf/pool"


def test_it_leads_on_to_our_own_pages_only(team, provider):
    assert sign_in(team, provider, "/sign-in?next=//example.org", **VERIFIED).path == "/"


@pytest.mark.parametrize("verified", [True, "1"])
def test_entra_id_vouches_for_an_address_with_xms_edov(team, provider, verified):
    provider.act_as_entra()
    page = sign_in(team, provider, **entra_claims(ALICE, xms_edov=verified))
    assert page.text_of(".account strong") == "Alice"


@pytest.mark.parametrize(
    ("optional", "words"),
    [
        ({}, "send the claims email and xms_edov"),
        ({"xms_edov": False}, "no verified email"),
        ({"xms_edov": "0"}, "no verified email"),
        ({"xms_edov": True, "email_verified": False}, "no verified email"),
    ],
)
def test_an_address_that_entra_id_does_not_vouch_for_is_refused(team, provider, optional, words):
    provider.act_as_entra()
    assert_shut_out(sign_in(team, provider, **entra_claims(ALICE, **optional)), 403, words)


def test_the_id_tokens_word_does_not_cover_an_address_in_the_user_info(team, provider):
    provider.act_as_entra()
    provider.changes["/userinfo"]["email"] = ALICE
    assert_shut_out(sign_in(team, provider, xms_edov=True), 403, "no verified email")


def test_an_issuer_for_every_entra_tenant_is_refused(team, provider):
    team.configure(oidc={"issuer": f"{provider.url}/common/v2.0"})
    assert "must name your own Entra ID tenant" in finding(team)[1]


def test_each_of_several_tabs_comes_back_to_its_own_page(team, provider):
    visitor, paths = Visitor(team), ["/pool", "/bugs", "/account"]
    answers = [provider.answer(leave(visitor, path), **VERIFIED) for path in paths]
    assert [visitor.open(answer).path for answer in answers] == paths


def test_abandoned_sign_ins_do_not_fill_the_headers(team, provider):
    visitor = Visitor(team)
    for _ in range(20):
        address = leave(visitor)
    answer = provider.answer(address, **VERIFIED)
    reply = visitor.client.get(answer)
    assert (reply.location, len(reply.request.headers["Cookie"]) < 5000) == ("/", True)


def test_a_session_is_checked_with_the_provider_after_a_day(team, provider):
    visitor = sign_in(team, provider, **VERIFIED).visitor
    team.wait(hours=23)
    form = visitor.open("/account")
    assert form.path == "/account"
    team.wait(hours=1)
    check = visitor.open("/bugs?q=slow")
    start = check.response.headers["Refresh"].removeprefix("0; url=")
    assert start == check.html.select_one("a.button")["href"]
    page = visitor.open(provider.answer(leave(visitor, "/bugs?q=slow"), **VERIFIED))
    assert page.response.request.full_path == "/bugs?q=slow"
    assert "Copy your new token" in form.submit("Make a token", name="From the other tab").text


def test_a_leaver_is_out_after_a_day_however_busy(team, provider):
    visitor = sign_in(team, provider, **VERIFIED).visitor
    for _ in range(3):
        form = visitor.open("/account")
        assert form.path == "/account"
        team.wait(hours=8)
    form.submit("Make a token", name="For later")
    assert list_tokens() == []
    assert_shut_out(visitor.open(provider.answer(leave(visitor), "deny")), 403, "refused")


def test_signing_out_works_while_a_check_is_due(team, provider):
    page = sign_in(team, provider, **VERIFIED)
    team.wait(days=1)
    assert "Refresh" not in page.submit("Sign out").response.headers
    assert everything_stored()["browser_session"] == []


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"email": ALICE}, "no verified email"),
        ({"email": ALICE, "email_verified": False}, "no verified email"),
        ({"email": ALICE, "email_verified": "false"}, "no verified email"),
        ({"email_verified": True}, "no verified email"),
        (VERIFIED | {"email": "rita@example.org"}, "No member has the email rita@"),
        (VERIFIED | {"email": CORY}, "No member has the email cory@"),
        (VERIFIED | {"action": "deny"}, "cancelled"),
    ],
)
def test_nobody_else_gets_in(team, provider, claims, words):
    team.add_members(*CAST[:3], replace=True)
    assert_shut_out(sign_in(team, provider, **claims), 403, words)


def test_the_user_info_counts_when_the_id_token_is_silent(team, provider):
    provider.changes["/userinfo"] = VERIFIED
    assert sign_in(team, provider).text_of("h1") == "My queue"


def test_a_provider_may_want_the_secret_in_the_form(team, provider):
    method = "client_secret_post"
    team.configure(oidc=provider.register(current_settings(AppSettings).base_url, method))
    provider.changes[DISCOVERY] = {"token_endpoint_auth_methods_supported": [method]}
    assert sign_in(team, provider, **VERIFIED).text_of("h1") == "My queue"


def test_an_answer_works_only_in_the_browser_that_asked(team, provider):
    answer = provider.answer(leave(Visitor(team)), **VERIFIED)
    assert_shut_out(Visitor(team).open(answer), 403, "began in another browser")


def test_an_id_token_with_another_nonce_is_refused(team, provider):
    visitor = Visitor(team)
    answer = provider.answer(leave(visitor).replace("nonce=", "nonce=x"), **VERIFIED)
    assert_shut_out(visitor.open(answer), 503, "cannot be used")


@pytest.mark.parametrize(
    ("path", "changes", "words"),
    [
        (TOKEN, {"id_token": None, "userinfo": VERIFIED}, "sent no ID token"),
        (TOKEN, {"id_token": "not.a.token"}, "The provider's answer"),
        ("/jwks", {"keys": []}, "The provider's answer"),
    ],
)
def test_a_spoilt_answer_is_refused(team, provider, path, changes, words):
    provider.changes[path] = changes
    assert_shut_out(sign_in(team, provider, **VERIFIED), 503, words)


def test_a_provider_that_is_down_gives_a_page_that_says_what_to_do(team, provider):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        team.configure(oidc={"issuer": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        page = Visitor(team).open("/sign-in/oidc?next=/pool")
        assert finding(team) == (
            "failed",
            "The provider cannot be reached, or dropped the connection.",
        )
    assert_shut_out(page, 503, "cannot be reached")
    assert "triage user invite EMAIL --print" in page.text
    assert page.html.find("a", string="Try again")["href"] == "/sign-in/oidc?next=/pool"


def test_a_provider_that_goes_down_halfway_does_too(team, provider):
    provider.outages.add(TOKEN)
    assert_shut_out(sign_in(team, provider, **VERIFIED), 503, "status 503")


def test_check_tests_the_client_and_the_issuer(team, provider):
    level, text = finding(team)
    assert (level, text.split()[-1]) == ("ok", "http://127.0.0.1:5000/sign-in/oidc/callback")
    team.configure(oidc={"client_secret": "hunter2"})
    refusal = "The provider does not accept oidc.client_id and oidc.client_secret."
    assert finding(team) == ("failed", refusal)
    provider.changes[DISCOVERY] = {"issuer": f"{provider.url}/other"}
    assert "another URL" in finding(team)[1]


def test_without_settings_there_is_no_single_sign_on(team):
    assert "Sign in with" not in Visitor(team).open("/sign-in").text
    assert Visitor(team).open("/sign-in/oidc").status == 404


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"issuer": "http://login.example.org", "client_id": "a"}, "must start with https"),
        ({"issuer": "https://login.example.org"}, "needs both"),
    ],
)
def test_wrong_settings_are_named(team, settings, words):
    with pytest.raises(InputError, match=words):
        team.configure(oidc=settings)
