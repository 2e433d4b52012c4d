"""With a provider in the settings, nothing else lets anyone in. None of this calls the provider."""

import re

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY
from tests.support.visitor import Visitor
from triage.core.mail.channel import send_due_emails
from triage.people.accounts.auth.emails import invite, request_reset
from triage.people.accounts.auth.passwords import create_reset_link
from triage.people.accounts.members import require_member

PASSWORD = "correct horse"


@pytest.fixture
def turn_on(team):
    return lambda: team.configure(oidc={"issuer": team.sandbox.url, "client_id": "us"})


def test_passwords_no_longer_sign_in_or_change(team, turn_on):
    account = Visitor(team, ALICE).open("/account").submit("Set password", password=PASSWORD)
    form, stored = Visitor(team).open("/sign-in"), require_member(ALICE).password_hash
    turn_on()
    for page in (account, form):
        page.visitor.client.application = team.another_process()

    refused = form.submit("Sign in", email=ALICE, password=PASSWORD)
    assert (refused.status, refused.visitor.open("/bugs").path) == (403, "/sign-in")
    page = account.submit("Change password", current=PASSWORD, password="battery staple")
    assert "you have no password here" in page.text
    assert page.html.select("[type=password]") == refused.html.select("[type=password]") == []
    assert require_member(ALICE).password_hash == stored
    team.wait(days=1)
    assert account.visitor.open("/bugs").path == "/sign-in"


def test_no_link_is_mailed_and_those_of_earlier_mails_are_dead(team, mailbox, turn_on):
    team.run("user", "invite", ALICE)
    mailed = re.search(r"http://\S+", mailbox.text_for(ALICE))[0]
    reset = create_reset_link(require_member(ALICE))
    invite(require_member(BOB))
    request_reset(BOB)
    turn_on()

    stranger, address = Visitor(team), f"/members/{require_member(BOB).id}"
    assert stranger.open(mailed).status == 410
    assert stranger.open(reset.replace("reset-password", "invitation")).status == 410
    assert {stranger.open(each).path for each in (reset, "/reset-password")} == {"/sign-in"}
    for arguments in ([BOB], ["--all"]):
        result = team.run("user", "invite", *arguments)
        assert (result.exit_code, "--print" in result.stderr) == (2, True)
    Program(team, CORY).post(f"{address}/invitation", 422)
    assert "Send an invitation" not in Visitor(team, CORY).open(f"/pool{address}").buttons
    send_due_emails()
    assert mailbox.recipients == [ALICE]


def test_a_printed_link_signs_in_once_for_a_day_and_sets_no_password(team, turn_on):
    turn_on()
    link = team.run("user", "invite", ALICE, "--print").stdout.strip()
    page = Visitor(team).open(link).submit("Sign in", password=PASSWORD)
    assert (page.text_of("h1"), require_member(ALICE).password_hash) == ("My queue", None)
    assert Visitor(team).open(link).status == 410
    team.wait(days=1)
    assert page.visitor.open("/bugs").path == "/sign-in"
