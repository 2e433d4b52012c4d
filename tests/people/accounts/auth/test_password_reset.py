import re

import pytest

from jobs import delivery
from tests.support.database import everything_stored
from tests.support.team import ALICE, CAST, CORY, RITA
from tests.support.visitor import Visitor

PASSWORD = "correct horse"


def ask(team, email=ALICE):
    visitor = Visitor(team)
    link = visitor.open("/sign-in").html.find("a", string="Get a link by email")
    return visitor.open(link["href"]).submit("Send the link", email=email)


def mailed_link(team, mailbox):
    ask(team, ALICE.upper())
    delivery.run_emails()
    return re.search(r"http://\S+", mailbox.text_for(ALICE))[0]


def test_a_mailed_link_sets_a_password_once_and_ends_other_sessions(team, mailbox):
    elsewhere, link = Visitor(team, ALICE), mailed_link(team, mailbox)
    assert link.rpartition("/")[2] not in repr(everything_stored())
    assert elsewhere.open("/bugs").path == "/bugs"

    page = Visitor(team).open(link).submit("Save", password="")
    assert "10 to 256 characters" in page.text_of(".field-error")
    assert page.submit("Save", password=PASSWORD).text_of("h1") == "My queue"
    assert Visitor(team).open(link).status == 410
    signed_in = elsewhere.open("/bugs").submit("Sign in", email=ALICE, password=PASSWORD)
    assert signed_in.path == "/bugs"


def test_the_link_lasts_half_an_hour(team, mailbox):
    link = mailed_link(team, mailbox)
    team.wait(minutes=29)
    assert Visitor(team).open(link).status == 200
    team.wait(minutes=1)
    page = Visitor(team).open(link)
    assert (page.status, page.text_of(".button")) == (410, "Get a new link")


def test_members_former_members_and_strangers_get_the_same_answer(team, mailbox):
    team.add_members(*CAST[:3], replace=True)
    assert len({ask(team, email).response.data for email in (ALICE, CORY, RITA)}) == 1
    assert mailbox.mails == []  # The page waits for no mail server.
    delivery.run_emails()
    assert mailbox.recipients == [ALICE]


@pytest.mark.parametrize("email", [ALICE, RITA])
def test_asking_is_limited(team, email):
    assert [ask(team, email).status for _ in range(4)] == [200, 200, 200, 429]
    team.wait(minutes=15)
    assert ask(team, email).status == 200


def test_asking_again_before_the_mail_has_left_sends_one(team, mailbox):
    ask(team)
    ask(team)
    delivery.run_emails()
    assert mailbox.recipients == [ALICE]


def test_someone_who_guessed_too_often_can_still_ask(team):
    page = Visitor(team).open("/sign-in")
    for _ in range(3):
        page.submit("Sign in", email=ALICE, password="wrong horse")
    assert ask(team).status == 200


@pytest.mark.parametrize("typed", ["alice", "a" * 5000 + "@example.org"], ids=["bare", "long"])
def test_what_is_no_address_is_refused_and_kept(team, typed):
    page = ask(team, typed)
    assert (page.status, page.html.select_one("#email")["value"]) == (422, typed)
