"""What was typed comes back after signing in, to its author alone."""

import json

import pytest
import sqlalchemy as sa

from tests.support.team import ALICE, BOB, CORY, ERIN
from tests.support.visitor import Visitor
from triage.benchmarks.projects.actions import add_project, change_project
from triage.core.db import db
from triage.core.web.submissions.models import UnsentForm
from triage.core.web.submissions.unsent import MAX_UNSENT_FORMS

PASSWORD = "a password of some length"


def stored():
    return db.session.scalars(sa.select(UnsentForm.content)).all()


@pytest.fixture
def interrupted(team):
    """Cory's reason for a reassignment, sent when he was signed out."""
    bug, browser = team.assigned_bug(), Visitor(team, CORY)
    page = browser.open(f"/bugs/{bug}")
    browser.lose_session()
    page.submit("Reassign", to=BOB, reason="hush")
    return bug, browser


def test_only_its_author_gets_it_back_and_it_is_not_stored_in_the_clear(team, interrupted):
    bug, browser = interrupted
    assert ["hush" in each for each in stored()] == [False]
    browser.sign_in(ALICE)
    assert "hush" not in browser.open(f"/bugs/{bug}").response.text
    elsewhere = Visitor(team, CORY)
    link = elsewhere.open("/pool").html.find("a", string="Go back to what you typed")
    page = elsewhere.open(link["href"])
    assert "hush" in page.text_of(".unsent")
    for _ in range(2):
        assert "hush" not in page.submit("Discard it").text
    assert (stored(), team.state(bug)[1]) == ([], ALICE)


@pytest.mark.parametrize("cause", ["restriction", "age"])
def test_it_is_not_shown_for_a_restricted_bug_or_after_a_week(team, interrupted, cause):
    bug, browser = interrupted
    if cause == "restriction":
        team.edit(bug, ERIN, groups={"add": ["core-security"]})
        team.catch_up()
    else:
        team.wait(days=8)
    browser.sign_in(CORY)
    assert "hush" not in browser.open(f"/bugs/{bug}").response.text


def test_a_form_from_before_the_last_sign_in_is_given_back_and_not_acted_on(team):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    page = alice.open(f"/bugs/{bug}")
    alice.sign_in(ALICE)
    page = page.submit("Hand it back", reason="No phone.")
    assert team.state(bug) == ("assigned", ALICE)
    assert "is back with the pool" in page.submit("Send it now").text


def test_the_next_user_neither_sends_nor_reads_a_form_that_was_left_open(team):
    bug, browser = team.assigned_bug(), Visitor(team, ALICE)
    page = browser.open(f"/bugs/{bug}")
    browser.sign_in(BOB)
    page = page.submit("Hand it back", reason="hush")
    assert ("opened by someone else" in page.text, "hush" in page.response.text) == (True, False)


def test_no_password_is_kept_nor_a_form_that_we_did_not_draw(team):
    alice = Visitor(team, ALICE)
    page = alice.open("/account")
    alice.lose_session()
    assert "Sign in and try again" in page.submit("Set password", password=PASSWORD).text
    page.submit("Make a token", name="Nightly", form_key="made up")
    assert stored() == []


@pytest.mark.parametrize("others", ["{", "[1]", "[" * 5000, '[{"action": 1, "fields": {}}]'])
def test_garbled_other_forms_do_not_stop_the_form_that_is_sent(team, others):
    page = Visitor(team, ALICE).open(f"/bugs/{team.assigned_bug()}")
    assert "is logged" in page.submit("Log", duration="5m", other_forms=others).text


def test_a_member_has_a_limited_number(team):
    page = Visitor(team, ALICE).open(f"/bugs/{team.assigned_bug()}")
    for batch in range(2):
        others = [{"action": f"//[{batch}/{n}", "fields": {"note": ["x"]}} for n in range(40)]
        assert page.submit("Log", duration="5m", other_forms=json.dumps(others)).status == 200
    assert len(stored()) == MAX_UNSENT_FORMS


def test_signing_in_leads_back_to_the_whole_address(team):
    add_project("My App")
    Visitor(team, ALICE).open("/account").submit("Set password", password=PASSWORD)
    address = "/projects/My%20App/reports?system=a%26b&branch=gr%C3%BCn+x"

    def after_signing_in(page):
        arrived = page.submit("Sign in", email=ALICE, password=PASSWORD).response.request
        return arrived.path, dict(arrived.args)

    wanted = "/projects/My App/reports", {"system": "a&b", "branch": "grün x"}
    assert after_signing_in(Visitor(team).open(address)) == wanted
    change_project("My App", is_public=True)
    stranger = Visitor(team)
    link = stranger.open("/projects/My%20App?q=a%26b").html.find("a", string="Sign in")
    assert after_signing_in(stranger.open(link["href"])) == ("/projects/My App", {"q": "a&b"})
