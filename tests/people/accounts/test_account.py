import json

import pytest
import sqlalchemy as sa

from tests.support.database import everything_stored
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CAST, CORY
from tests.support.visitor import Visitor
from triage.people.accounts.auth.passwords import create_invitation
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import MAX_TOKENS, create_token, member_for_token
from triage.people.pool.terms import start_iteration

PASSWORD = "correct horse"


@pytest.fixture
def account(team):
    return Visitor(team, ALICE).open("/account")


def listed_tokens(team, *arguments):
    return json.loads(team.run("token", "list", "--json", *arguments).stdout)


def test_changing_a_password_needs_the_current_one_and_ends_other_sessions(team, account):
    page = account.submit("Set password", password=PASSWORD)
    elsewhere, link = Visitor(team, ALICE), create_invitation(require_member(ALICE))

    page = page.submit("Change password", current="wrong horse", password="battery staple")
    assert page.text_of("#current-remarks") == "That is not your current password."
    assert "horse" not in page.response.text
    page = page.submit("Change password", current=PASSWORD, password="battery staple")
    assert (page.path, page.status) == ("/account", 200)
    assert Visitor(team).open(link).status == 410
    again = elsewhere.open("/bugs").submit("Sign in", email=ALICE, password="battery staple")
    assert again.path == "/bugs"


def test_guessing_the_current_password_is_limited(account):
    page = account.submit("Set password", password=PASSWORD)
    for _ in range(10):
        page.submit("Change password", current="wrong horse", password=PASSWORD)
    assert page.submit("Change password", current=PASSWORD, password=PASSWORD).status == 429


def test_a_token_is_shown_once_notes_its_use_and_can_be_revoked(team, account):
    page = account.submit("Make a token", name="<b>Nightly</b>")
    token = page.text_of("#tokens .secret")
    assert page.text_of(".token") == "<b>Nightly</b> Made just now Never used Revoke"
    assert token not in repr(everything_stored())

    program = Program(team, token=token)
    for _ in range(2):
        team.wait(hours=1)
        assert program.call("/cases").status_code == 200
    team.wait(minutes=5)
    page = account.visitor.open("/account")
    assert "Last used 5 minutes ago" in page.text_of(".token")
    assert token not in page.response.text

    assert "You have no token" in page.submit("Revoke").text
    assert program.call("/cases").status_code == 401


@pytest.mark.parametrize(
    ("name", "words"), [(" ", "Enter"), ("x" * 101, "Shorten"), ("Nightly", "Another token")]
)
def test_a_refused_name_is_kept(account, name, words):
    page = account.submit("Make a token", name="Nightly").submit("Make a token", name=name)
    assert (page.status, page.html.select_one("#name")["value"]) == (422, name)
    assert words in page.text_of("#name-remarks")


def test_the_number_of_tokens_is_limited(account):
    for _ in range(MAX_TOKENS):
        create_token(require_member(ALICE))
    assert "revoke one first" in account.submit("Make a token", name="More").text


def test_nobody_revokes_anothers_token_on_the_page(team, account):
    token = create_token(require_member(BOB))
    csrf = {"csrf_token": account.html.select_one("[name=csrf_token]")["value"]}
    address = f"/account/tokens/{listed_tokens(team)[0]['id']}/revoke"
    assert "no such token" in account.visitor.open(address, method="POST", data=csrf).text
    assert member_for_token(token).email == BOB


def test_an_old_pages_button_does_not_revoke_a_newer_token(account):
    old = account.submit("Make a token", name="Old")
    new = old.submit("Revoke").submit("Make a token", name="New")
    old.submit("Revoke")
    assert member_for_token(new.text_of("#tokens .secret")).email == ALICE


def test_tokens_by_command(team):
    first, _ = (team.run("token", "create", ALICE).stdout.removesuffix("\n") for _ in range(2))
    team.run("token", "create", BOB, "--name", "Nightly")
    assert member_for_token(first).email == ALICE
    assert [each["name"] for each in listed_tokens(team)] == ["Token 1", "Token 2", "Nightly"]
    assert [each["last_used_at"] for each in listed_tokens(team, BOB)] == [None]
    assert "4 Mar 2026, 12:00 UTC  " in team.run("token", "list").stdout

    assert team.run("token", "revoke", listed_tokens(team)[0]["id"]).exit_code == 0
    assert member_for_token(first) is None
    assert team.run("token", "revoke", 10**30).exit_code == 2
    assert team.run("token", "create", "rita@example.org").exit_code == 2


def test_deactivation_ends_all_access_and_reactivation_restores_none(team):
    cory, program = Visitor(team, CORY), Program(team, CORY)
    feed = cory.open("/account").submit("Turn on").text_of("#feed .secret")
    link, stranger = create_invitation(require_member(CORY)), Visitor(team)

    def access():
        statuses = program.call("/cases").status_code, stranger.open(feed).status
        return cory.open("/bugs").path, *statuses, stranger.open(link).status

    assert access() == ("/bugs", 200, 200, 200)
    team.add_members(*CAST[:3], replace=True)
    assert access() == ("/sign-in", 401, 404, 410)
    team.add_members(*CAST)
    assert access() == ("/sign-in", 401, 404, 410)


def test_the_page_the_feed_and_the_api_cost_no_query_per_row(team, account):
    feed, program = account.submit("Turn on").text_of("#feed .secret"), Program(team, ALICE)
    statements = []

    def note(_connection, _cursor, statement, *_rest):
        statements.append(statement)

    def queries_with_more_rows():
        create_token(require_member(ALICE))
        start_iteration()
        team.assigned_bug()
        team.analyzed_bug()
        team.wait(minutes=1)
        statements.clear()
        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            account.visitor.open("/account")
            account.visitor.open(feed)
            program.call("/cases")
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        return len(statements)

    assert queries_with_more_rows() == queries_with_more_rows() > 0
