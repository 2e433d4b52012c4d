"""A request that is sent twice acts once. `test_every_form.py` tries that with each form."""

import pytest
import sqlalchemy as sa

from jobs import delivery
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, ERIN
from tests.support.visitor import Visitor
from triage.benchmarks.projects.systems import register_system, system_for_token
from triage.cases.analysis import drafts
from triage.core.db import db, transaction
from triage.core.web.submissions.models import Receipt
from triage.people.accounts.auth.passwords import create_invitation, create_reset_link
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import list_tokens, member_for_token

pytestmark = pytest.mark.postgresql

PASSWORD = "a password of some length"


def minutes(bug):
    return drafts.minutes_spent(bug, require_member(ALICE))


def test_a_second_click_logs_no_time_but_a_second_entry_does(team):
    bug = team.assigned_bug()
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    page.submit("Log", duration="30m")
    again = page.submit("Log", duration="30m")
    assert (again.text_of("[role=status]"), minutes(bug)) == ("Your time is logged.", 30)
    again.submit("Log", duration="30m")
    page.submit("Log", duration="5m")
    assert minutes(bug) == 65


def test_a_refusal_is_not_repeated_once_its_cause_is_gone(team):
    page = Visitor(team, ALICE).open("/account")
    made = page.submit("Make a token", name="Nightly")
    assert made.submit("Make a token", name="Nightly").status == 422
    made.submit("Revoke")
    assert made.submit("Make a token", name="Nightly").text_of(".new-token .secret")


@pytest.mark.parametrize(("has_acted", "total"), [(True, 30), (False, 60)])
def test_after_a_crash_the_repeat_acts_only_if_the_first_had_not(team, has_acted, total):
    bug = team.assigned_bug()
    page = Visitor(team, ALICE).open(f"/bugs/{bug}")
    with transaction():
        db.session.execute(sa.delete(Receipt))
    page.submit("Log", duration="30m")
    with transaction():
        assert db.session.scalars(sa.select(Receipt.has_acted)).all() == [True]
        db.session.execute(sa.update(Receipt).values(answer=None, has_acted=has_acted))
    team.wait(minutes=2)
    assert page.submit("Log", duration="30m").text_of(".success[role=status]")
    assert minutes(bug) == total


def test_a_reload_shows_the_same_token_for_a_while_and_never_replaces_it(team):
    register_system("app", "linux")
    page = Visitor(team, CORY).open("/projects/app/settings")
    token = page.submit("Replace the token").text_of(".secret")
    assert page.submit("Replace the token").text_of(".secret") == token
    assert token not in str(db.session.scalars(sa.select(Receipt.answer)).all())
    for wait, news in (({"minutes": 11}, "done already"), ({"days": 2}, "its token changed")):
        team.wait(**wait)
        late = page.submit("Replace the token")
        assert (news in late.text, token in late.text) == (True, False)
    assert system_for_token(token)


@pytest.mark.parametrize("next_user", [None, BOB, ALICE])
def test_a_reload_after_signing_out_shows_no_token(team, next_user):
    browser = Visitor(team, ALICE)
    page = browser.open("/account")
    made = page.submit("Make a token", name="Nightly")
    made.submit("Sign out")
    if next_user:
        browser.sign_in(next_user)
    token = made.text_of(".new-token .secret")
    assert token not in page.submit("Make a token", name="Nightly").text
    assert (len(list_tokens()), member_for_token(token).email) == (1, ALICE)


def sign_in_forms(team):
    """Each signs in, or replaces the session."""
    member = require_member(ALICE)
    yield Visitor(team).open(create_invitation(member)), "Sign in", {"password": PASSWORD}
    yield Visitor(team).open("/sign-in"), "Sign in", {"email": ALICE, "password": PASSWORD}
    yield Visitor(team).open(create_reset_link(member)), "Save and", {"password": PASSWORD}
    change = {"current": PASSWORD, "password": PASSWORD + "!"}
    yield Visitor(team, ALICE).open("/account"), "Change password", change


def test_a_double_click_that_replaces_the_session_leaves_one_signed_in(team):
    for page, button, typed in sign_in_forms(team):
        address, data = page.filled(button, **typed)
        late = page.visitor.twin()
        answers = page.visitor.at_once(address, data, data)
        # One whose cookie is still the old one, and one that has the new one already.
        answers += [each.open(address, method="POST", data=data) for each in (late, page.visitor)]
        for answer in answers:
            assert (answer.status, answer.text_of("[role=alert], .danger")) == (200, "")
            assert "Sign out" in answer.text


def test_the_old_cookie_gets_the_new_session_only_for_a_moment(team):
    page = Visitor(team).open(create_invitation(require_member(ALICE)))
    address, data = page.filled("Sign in", password=PASSWORD)
    late = page.visitor.twin()
    page.visitor.open(address, method="POST", data=data)
    team.wait(minutes=2)
    late.open(address, method="POST", data=data)
    assert late.open("/").path == "/sign-in"


def test_a_double_click_signs_out_and_mails_a_link_once(team, mailbox):
    page = Visitor(team, ALICE).open("/")
    for _ in range(2):
        signed_out = page.submit("Sign out")
        assert (signed_out.path, signed_out.text_of(".danger")) == ("/sign-in", "")
    address, data = page.visitor.open("/reset-password").filled("Send the link", email=ALICE)
    assert {each.path for each in page.visitor.at_once(address, data, data)} == {
        "/reset-password/sent"
    }
    delivery.run_emails()
    assert mailbox.recipients == [ALICE]


def test_the_address_of_a_preview_or_a_refused_form_leads_to_its_page(team):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    for address in ("analysis/preview", "analysis/impact", "outcome"):
        assert alice.open(f"/bugs/{bug}/{address}").path == f"/bugs/{bug}"
    assert alice.open("/account/tokens").path == "/account"


def test_a_program_may_repeat_a_request_under_an_idempotency_key(team):
    bug, program = team.assigned_bug(), Program(team, ALICE)

    def log(key):
        options = {"json": {"minutes": 30}, "headers": {"Idempotency-Key": key} if key else {}}
        return program.call(f"/cases/{bug}/time", "POST", **options)

    totals = [log(key).json["total_minutes"] for key in ("a", "a", "b", None, None, "a")]
    assert (totals, minutes(bug)) == ([30, 30, 60, 90, 120, 30], 120)
    team.edit(bug, ERIN, groups={"add": ["core-security"]})
    team.catch_up()
    assert log("a").status_code == 409
