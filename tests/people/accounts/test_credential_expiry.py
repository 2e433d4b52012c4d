import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.core.db.filling import rows_at
from tests.core.db.test_upgrades import step_to
from tests.support.team import ALICE, CORY
from tests.support.visitor import Visitor
from triage.benchmarks.projects.actions import add_project
from triage.benchmarks.projects.systems import register_system, system_for_token
from triage.core.db import db
from triage.core.mail.channel import send_due_emails
from triage.notifications.dispatch import run_follow_up
from triage.people.accounts import tokens
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import create_token, list_tokens, member_for_token


def set_single_sign_on(team, is_on):
    team.configure(oidc={"issuer": team.sandbox.url * is_on, "client_id": "us" * is_on})


def pass_days(team, days):
    """And run the jobs."""
    team.wait(days=days)
    run_follow_up()
    send_due_emails()
    run_follow_up()


@pytest.fixture
def works(team, mailbox):
    """Whether Alice's token and feed do. She signs in once, and makes them."""
    set_single_sign_on(team, True)
    Visitor(team, ALICE)
    token = create_token(require_member(ALICE), "Nightly")
    tokens.renew_feed(require_member(ALICE))
    secret = tokens.feed_secret(require_member(ALICE))

    def check():
        db.session.rollback()
        return member_for_token(token) is not None, tokens.member_for_feed(secret) is not None

    return check


def test_they_lapse_for_good_after_ninety_days_and_one_warning(team, mailbox, works):
    pass_days(team, 75)
    assert mailbox.recipients == []
    pass_days(team, 1)
    for address in (ALICE, CORY):
        assert "* The API token “Nightly”, on 2 Jun 2026" in mailbox.text_for(address)
        assert "* The calendar feed, on 2 Jun 2026" in mailbox.text_for(address)
    (listed,) = json.loads(team.run("token", "list", "--json").stdout)
    assert listed["lapses_at"] == "2026-06-02T12:00:00+00:00"
    pass_days(team, 13)
    assert works() == (True, True)
    team.wait(days=1)  # No job need run.
    assert (works(), list_tokens()) == ((False, False), [])
    Visitor(team, ALICE)
    pass_days(team, 80)
    assert (works(), mailbox.recipients) == ((False, False), [ALICE, CORY])


def test_signing_in_starts_the_count_again(team, mailbox, works):
    pass_days(team, 80)
    Visitor(team, ALICE)
    pass_days(team, 76)
    assert (works(), mailbox.recipients) == ((True, True), [ALICE, ALICE, CORY, CORY])
    pass_days(team, 14)
    assert works() == (False, False)


def test_a_newer_token_counts_from_its_creation(team, mailbox, works):
    team.wait(days=30)
    newer = create_token(require_member(ALICE), "Newer")
    pass_days(team, 46)
    assert "Newer" not in mailbox.text_for(ALICE)
    pass_days(team, 30)
    pass_days(team, 13)
    assert (works(), member_for_token(newer).email) == ((False, False), ALICE)
    pass_days(team, 1)
    assert member_for_token(newer) is None


def test_nothing_lapses_without_single_sign_on_nor_at_once_with_it(team, mailbox, works):
    pass_days(team, 80)
    set_single_sign_on(team, False)
    pass_days(team, 0)
    pass_days(team, 400)
    assert (works(), len(mailbox.mails)) == ((True, True), 2)
    set_single_sign_on(team, True)
    pass_days(team, 0)
    pass_days(team, 6)
    assert (works(), len(mailbox.mails)) == ((True, True), 4)
    pass_days(team, 1)
    assert works() == (False, False)


def test_it_waits_for_the_mail_server_but_not_for_a_closed_mailbox(team, mailbox, works):
    mailbox.refusals = dict.fromkeys([ALICE, CORY], "451 Try later")
    pass_days(team, 80)
    pass_days(team, 20)
    assert works() == (True, True)
    del mailbox.refusals[CORY]
    pass_days(team, 1)
    pass_days(team, 7)
    assert (works(), mailbox.recipients) == ((False, False), [CORY])


def test_a_systems_token_never_lapses(team, works):
    add_project("browser")
    token = register_system("browser", "linux")
    pass_days(team, 400)
    pass_days(team, 7)
    assert (works(), system_for_token(token).name) == ((False, False), "linux")


def test_the_count_starts_at_the_upgrade(team, spare_url):
    step_to(spare_url, "0023")
    step_to(spare_url, "0026")
    (member,) = rows_at(spare_url)["member"]
    assert datetime.now(UTC) - member["signed_in_at"].replace(tzinfo=UTC) < timedelta(hours=1)


def test_a_warning_dropped_while_single_sign_on_was_off_is_sent_once_it_is_on(team, mailbox, works):
    team.wait(days=80)
    run_follow_up()
    set_single_sign_on(team, False)
    send_due_emails()
    assert mailbox.recipients == []
    set_single_sign_on(team, True)
    pass_days(team, 1)
    assert sorted(mailbox.recipients) == [ALICE, CORY]
