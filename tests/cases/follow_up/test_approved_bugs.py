import sqlalchemy as sa

from tests.support.program import Program
from tests.support.team import ALICE, ERIN
from tests.support.visitor import Visitor
from triage.cases.follow_up import approved_bugs
from triage.cases.models import Case
from triage.core.db import db


def bugs_where(condition):
    db.session.rollback()
    return list(db.session.scalars(sa.select(Case.bug_id).where(condition)))


def test_a_bug_counts_as_fixed_only_while_it_is_resolved_so(team):
    fixed, given_up = team.approved_bug(), team.approved_bug()
    team.edit(fixed, status="RESOLVED", resolution="FIXED")
    team.edit(given_up, status="RESOLVED", resolution="WONTFIX")
    team.catch_up()
    assert bugs_where(approved_bugs.is_fixed()) == [fixed]

    team.edit(fixed, status="CONFIRMED")
    team.catch_up()
    assert bugs_where(approved_bugs.is_fixed()) == []


def test_an_approved_bug_stalls_after_four_quiet_weeks(team):
    bug = team.approved_bug()
    team.wait(days=27)
    assert bugs_where(approved_bugs.has_stalled(team.clock.now())) == []
    team.wait(days=2)
    assert bugs_where(approved_bugs.has_stalled(team.clock.now())) == [bug]


def test_the_list_the_bugs_page_and_the_api_say_what_became_of_each(team):
    fixed, given_up, stalled, active, secret = (team.approved_bug() for _ in range(5))
    unapproved = team.assigned_bug()
    team.wait(days=30)
    for bug, resolution in ((fixed, "FIXED"), (given_up, "WONTFIX"), (unapproved, "FIXED")):
        team.edit(bug, status="RESOLVED", resolution=resolution)
        team.catch_up()
    team.edit(active, assigned_to=ERIN)
    team.edit(secret, groups={"add": ["core-security"]})
    team.catch_up()

    alice = Visitor(team, ALICE)
    page = alice.open("/approved")
    assert page.bugs == [stalled, active, given_up, fixed]
    assert page.text_of(".tabs") == "All 4 Open 1 Stalled 1 Fixed 1 Otherwise resolved 1"
    assert "No owner Last progress 30 days ago" in page.text_of(f"[data-bug='{stalled}']")
    assert alice.open("/approved?fate=stalled").bugs == [stalled]
    assert alice.open("/approved?fate=lost").status == 404
    assert f"Open Owner {ERIN} Progress just now" in alice.open(f"/bugs/{active}").text
    assert "Resolved as WONTFIX Owner Nobody" in alice.open(f"/bugs/{given_up}").text
    (item,) = Program(team, ALICE).items("/approved?fate=open")
    assert (item["case"]["bug"], item["owner"]) == (active, ERIN)
